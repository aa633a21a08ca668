/** What a sandbox shows of the host: programs, libraries and public certificates, and nothing that holds settings. */
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';

const PROGRAM_FOLDERS = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share'];

/** `/usr` is not shown whole, because services are often deployed to `/usr/src` and keep settings in `/usr/local/etc`. */
const SYSTEM = [
  ...['', '/usr', '/usr/local'].flatMap((prefix) => PROGRAM_FOLDERS.map((name) => `${prefix}/${name}`)),
  ...['alternatives', 'ld.so.cache', 'ssl/certs', 'ssl/cert.pem', 'ssl/openssl.cnf'].map((name) => `/etc/${name}`),
  ...['ca-certificates/extracted', 'pki/ca-trust/extracted', 'pki/tls/cert.pem'].map((name) => `/etc/${name}`),
];

const O_CLOEXEC = 0o2000000;

export interface System {
  folders: string[];
  /** System folders that are links, as `/bin` is where it leads into `/usr`. */
  links: { path: string; target: string }[];
  /** The worker's own folders that lie within `folders`, as `/usr/share/app` would. */
  hidden: string[];
  /** Descriptors that whatever started the worker left open, and that a child would inherit in turn. */
  inherited: number[];
}

export function surveySystem(): System {
  const present = SYSTEM.filter((path) => existsSync(path));
  const links = present.filter((path) => !path.startsWith('/etc/') && lstatSync(path).isSymbolicLink());
  const folders = present.filter((path) => !links.includes(path));
  const own = [process.cwd(), homedir()].filter((path) => existsSync(path)).map((path) => realpathSync(path));
  return {
    folders,
    links: links.map((path) => ({ path, target: readlinkSync(path) })),
    hidden: own.filter((path) => folders.some((folder) => path.startsWith(`${folder}/`))),
    inherited: readdirSync('/proc/self/fdinfo').map(Number).filter(survivesExec),
  };
}

function survivesExec(fd: number): boolean {
  try {
    const [, flags = ''] = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8')) ?? [];
    return (Number.parseInt(flags, 8) & O_CLOEXEC) === 0;
  } catch {
    // The descriptor has been closed since it was listed.
    return false;
  }
}

export function isShown({ folders, hidden }: System, path: string): boolean {
  const holds = (folder: string): boolean => `${path}/`.startsWith(`${folder}/`);
  return folders.some(holds) && !hidden.some(holds);
}
