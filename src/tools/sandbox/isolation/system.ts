/** What a sandbox shows of the host: programs, libraries and public certificates, and nothing that holds settings. */
import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';

const PROGRAM_FOLDERS = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share'];

/** `/usr` is not shown whole, because services are often deployed to `/usr/src` and keep settings in `/usr/local/etc`. */
const SYSTEM = [
  ...['', '/usr', '/usr/local'].flatMap((prefix) => PROGRAM_FOLDERS.map((name) => `${prefix}/${name}`)),
  ...['alternatives', 'ld.so.cache', 'ssl/certs', 'ssl/cert.pem', 'ssl/openssl.cnf'].map((name) => `/etc/${name}`),
  ...['ca-certificates/extracted', 'pki/ca-trust/extracted', 'pki/tls/cert.pem'].map((name) => `/etc/${name}`),
];

export const NETWORK_FILES = ['/etc/resolv.conf', '/etc/hosts', '/etc/nsswitch.conf'];

export interface System {
  folders: string[];
  /** Such as `/bin`, where that leads into `/usr`. */
  links: { path: string; target: string }[];
  /** The worker's own folders that lie within `folders`, as `/usr/share/app` would. */
  hidden: string[];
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
  };
}

export function isShown({ folders, hidden }: System, path: string): boolean {
  const holds = (folder: string): boolean => `${path}/`.startsWith(`${folder}/`);
  return folders.some(holds) && !hidden.some(holds);
}
