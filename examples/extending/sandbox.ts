import { spawn } from 'node:child_process';
import { NoEffectError, type Sandbox, type SandboxExit, type SandboxJob } from 'pawl';

const SYSTEM = ['/bin', '/lib', '/lib64', '/usr/bin', '/usr/lib', '/usr/lib64', '/usr/share', '/etc/alternatives'];
const NETWORK_FILES = ['/etc/resolv.conf', '/etc/hosts', '/etc/ssl/certs'];
const DEVICES = ['/dev/null', '/dev/zero', '/dev/urandom'];

/** Makes a new root on top of /sys, mounts each "mode source target" in it, and runs the rest there with no rights. */
const ENTER = `set -e; root=/sys; size=$1 cwd=$2; shift 2
mount -t tmpfs -o size=1m root $root
mkdir $root/tmp $root/proc $root/dev; ln -s /proc/self/fd/0 $root/dev/stdin
mount -t tmpfs -o "size=$size" scratch $root/tmp
mount -t proc -o ro proc $root/proc
while [ "$1" != -- ]; do
  if [ -d "$2" ]; then mkdir -p "$root$3"
  elif [ -e "$2" ] && [ ! -e "$root$3" ]; then mkdir -p "$root\${3%/*}"; : >"$root$3"; fi
  [ ! -e "$2" ] || mount --bind -o "$1" "$2" "$root$3"
  shift 3
done
mount -o remount,bind,ro $root
exec unshare --root=$root --wd="$cwd" setpriv --no-new-privs --bounding-set=-all --inh-caps=-all "$@"`;

/** A sandbox for a Linux host that has only util-linux. It can take the network away, but cannot guard one. */
export function unshareSandbox(): Sandbox {
  return {
    name: 'unshare',
    networks: ['none', 'open'],
    isolatesHost: true,
    folders: { tool: '/tool', env: '/env' },
    run,
  };
}

function run(job: SandboxJob): Promise<SandboxExit> {
  const isOpen = job.network.kind === 'open';
  const system = [...SYSTEM, ...DEVICES, ...(isOpen ? NETWORK_FILES : [])].flatMap((path) => ['ro', path, path]);
  const own = job.mounts.flatMap(({ source, target, isWritable }) => [isWritable ? 'rw' : 'ro', source, target]);
  const command = [
    // The job dies with `unshare`, and `unshare` dies with the worker.
    ['--pdeathsig=KILL', 'unshare', '--kill-child', '--map-root-user', '--mount', '--pid', '--ipc', '--uts'],
    isOpen ? [] : ['--net'],
    ['sh', '-c', ENTER, 'sh', `${job.scratchMb}m`, job.cwd, ...system, ...own, '--'],
    ['prlimit', `--data=${job.memoryMb * 2 ** 20}`, ...job.command],
  ].flat();
  const env = { PATH: '/usr/bin:/bin', HOME: '/tmp', TMPDIR: '/tmp' };
  const child = spawn('setpriv', command, { env, detached: true, signal: job.signal, killSignal: 'SIGKILL' });
  return new Promise((resolve, reject) => {
    child.on('error', (error) => child.pid || reject(new NoEffectError(error.message, { isOutage: false })));
    child.on('close', (code) => resolve({ code }));
    child.stdout.on('data', job.onStdout);
    child.stderr.on('data', job.onStderr);
    child.stdin.on('error', () => {}).end(job.input);
  });
}
