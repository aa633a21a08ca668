import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { mistake } from '../../../options/rules.js';
import { isArgument } from '../variables.js';

export type Location = { kind: 'folder'; path: string } | GitLocation;

export interface GitLocation {
  kind: 'git';
  repository: string;
  /** What the URL may mean. There are several where a slash could be part of a branch's name or of the path. */
  readings: { ref: string; path: string }[];
}

const SUBJECT = 'pocketTool';
const GIT_PROTOCOLS = ['https:', 'http:', 'ssh:', 'git:', 'file:'];
/** Matches a location such as `git@example.com:team/tools.git`. */
const SCP_LIKE = /^\w[\w.-]*@\w[\w.-]*:/;
/** Matches a location such as `github.com/acme/tools`. */
const HOST_FIRST = /^[\w-]+(\.[\w-]+)+\/[^/]+\/./;
/** The page of a folder or of its manifest, on GitHub or GitLab. */
const PAGE = /^(\/[^/]+\/[^/]+|.+?(?=\/-\/))(?:\/-)?\/(?:tree|blob)\/(.+)$/;

/** Reads the first argument of `pocketTool`. An error never quotes a URL, which may hold a password. */
export function locate(given: unknown): Location {
  const text = given instanceof URL ? given.href : given;
  if (!isArgument(text) || text.trim() === '') throw mistake(SUBJECT, 'it takes the path of a folder, or a git URL');
  const [, address = '', fragment] = /^(?:git\+)?([^#]*)(?:#(.*))?$/s.exec(text.trim()) ?? [];
  if (SCP_LIKE.test(address)) return inRepository(address, fragment);
  if (!/^[\w+]{2,}:\/\//.test(text.trim())) return onDisk(text);

  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !GIT_PROTOCOLS.includes(url.protocol)) {
    throw mistake(SUBJECT, `the URL must be valid, and start with one of ${GIT_PROTOCOLS.join(' ')}`);
  }
  if (url.password || (url.username && url.protocol.startsWith('http'))) {
    throw mistake(SUBJECT, 'a credential in the URL would show in the list of processes. Use a git credential helper');
  }
  const isRepository = text.startsWith('git+') || fragment !== undefined || /\.git\/?$/.test(address);
  if (url.protocol === 'file:' && !isRepository) return inFolder(resolve(fileURLToPath(url)));
  const [, repository, rest] = (url.protocol.startsWith('http') && PAGE.exec(url.pathname)) || [];
  if (!repository || !rest) return inRepository(address, fragment);
  const parts = toParts(rest);
  const readings = parts.map((_, at) => ({
    ref: parts.slice(0, at + 1).join('/'),
    path: parts.slice(at + 1).join('/'),
  }));
  return { kind: 'git', repository: url.origin + repository, readings };
}

/** A path names a repository only if it has a fragment, and no folder has that whole name. */
function onDisk(text: string): Location {
  const toPath = (part: string): string => resolve(part.replace(/^~(?=\/|$)/, homedir));
  const path = toPath(text);
  if (existsSync(path)) return inFolder(path);
  const [, repository, fragment] = /^([^#]+)#(.*)$/s.exec(text) ?? [];
  if (repository && existsSync(toPath(repository)))
    return inRepository(pathToFileURL(toPath(repository)).href, fragment);
  if (HOST_FIRST.test(text)) throw mistake(SUBJECT, `there is no ${path}. For a git URL, put https:// first`);
  return inFolder(path);
}

function inFolder(path: string): Location {
  if (existsSync(path)) return { kind: 'folder', path: basename(path) === 'pocket.json' ? dirname(path) : path };
  const advice = "A relative path starts at the working directory; new URL('./tool', import.meta.url) does not";
  throw mistake(SUBJECT, `there is no ${path}. ${advice}`);
}

/** The fragment is `ref:path`, and either may be left out. */
function inRepository(repository: string, fragment = ''): GitLocation {
  const [ref, ...path] = fragment.split(':');
  const reading = { ref: percentDecode(ref || 'HEAD'), path: toParts(path.join(':')).join('/') };
  return { kind: 'git', repository, readings: [reading] };
}

function toParts(path: string): string[] {
  const parts = percentDecode(path).split('/');
  if (parts.includes('..')) throw mistake(SUBJECT, 'the path in a repository cannot hold "..". Give it from the top');
  return parts.filter((part, at) => part !== '' && part !== '.' && (part !== 'pocket.json' || at < parts.length - 1));
}
