/**
 * Gives a job a network that leads nowhere: a namespace with only a loopback device, on which every address is local.
 * Two sockets in it are handed to the worker. One answers DNS, and the kernel diverts TCP connections to the other.
 * The job runs in a user namespace below the one that owns this network, so it can change nothing here.
 */
import which from 'which';
import { SYSTEM_PATH } from '../bounds.js';

export const NAME_SERVER = '127.0.0.53';
/** The C library would give no addresses to a host that has none beyond loopback. */
const OWN_ADDRESS = '198.18.0.1';
const RELAY_PORT = 1;

/** Each program, with the Debian package that has it. */
const PACKAGES = { unshare: 'util-linux', ip: 'iproute2', nft: 'nftables', perl: 'perl-base' };
const SEARCH_PATH = [...SYSTEM_PATH, '/usr/local/sbin', '/usr/sbin', '/sbin'].join(':');

/**
 * A diverted connection keeps its destination, but only a socket that has IP_TRANSPARENT may accept it, and Node cannot
 * set that option. So Perl makes the socket, and leaves it open for the next program.
 */
const MAKE_LISTENER = `use Socket; $^F = 255; my $any;
if (socket S, AF_INET6, SOCK_STREAM, 0) { $any = pack_sockaddr_in6 ${RELAY_PORT}, Socket::IN6ADDR_ANY }
else { socket S, AF_INET, SOCK_STREAM, 0; $any = pack_sockaddr_in ${RELAY_PORT}, INADDR_ANY }
my $IP_TRANSPARENT = 19;
setsockopt S, Socket::IPPROTO_IP, $IP_TRANSPARENT, 1 and bind S, $any or die "The relay has no socket: $!\\n";
exec @ARGV, fileno S`;

/** Node sends the second socket only once the worker has taken the first, so a worker that has died starts no job. */
const HAND_OVER = `process.on('disconnect', () => process.exit(1));
const relay = require('node:net').createServer().listen({ fd: Number(process.argv[1]) }, () => {
  const names = require('node:dgram').createSocket('udp4').bind(53, '${NAME_SERVER}', () => {
    process.send('relay', relay);
    process.send('names', names, (error) => process.exit(error ? 1 : 0));
  });
});`;

/** A kernel may have no IPv6. The channel to the worker is closed before the job begins. */
const setUp = (channelFd: number): string => `PATH=${SEARCH_PATH}
{
  ip -batch - <<END &&
link set lo up
address add ${OWN_ADDRESS}/32 dev lo
route add local default dev lo src ${OWN_ADDRESS}
END
  { ip -6 route add local default dev lo src ::1 2>/dev/null; nft "$1"; } && perl -e "$2" "$3" -e "$4"
} </dev/null || exit 1
shift 4
exec "$@" ${channelFd}>&-`;

/** Throws, with what to install, if a program that sets the network up is missing. */
export async function checkNetworkPrograms(): Promise<void> {
  const missing: [string, string][] = [];
  for (const [name, source] of Object.entries(PACKAGES)) {
    if (!(await which(name, { nothrow: true, path: SEARCH_PATH }))) missing.push([name, source]);
  }
  if (missing.length === 0) return;
  const [names, sources] = [missing.map(([name]) => name), missing.map(([, source]) => source)];
  throw new Error(`the worker lacks ${names.join(' and ')}. Run "apt-get install ${sources.join(' ')}"`);
}

/**
 * What goes before a command to run it in such a network. The process needs Node's IPC channel at `channelFd`, on which
 * it sends the two sockets. With `sharesLoopback`, a port of loopback on which the job has no server is diverted too.
 */
export function networkPrefix(channelFd: number, sharesLoopback: boolean): string[] {
  const unshare = ['/usr/bin/env', `PATH=${SEARCH_PATH}`, 'unshare', '--user', '--map-root-user', '--net'];
  const scripts = [toRules(sharesLoopback), MAKE_LISTENER, process.execPath, HAND_OVER];
  return [...unshare, '/bin/sh', '-c', setUp(channelFd), 'pawl-network', ...scripts];
}

/** Only the packet that opens a connection needs diverting, since the rest find their socket by themselves. */
function toRules(sharesLoopback: boolean): string {
  const keep = sharesLoopback ? 'socket transparent 0 accept' : 'accept';
  return `table inet pawl {
  chain divert {
    type filter hook prerouting priority 0
    tcp flags & (syn | ack) != syn accept
    ip daddr 127.0.0.0/8 ${keep}
    ip6 daddr ::1 ${keep}
    meta l4proto tcp tproxy to :${RELAY_PORT}
  }
}`;
}
