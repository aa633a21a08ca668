import { basename, dirname } from 'node:path';
import { isObject } from '../../../core/json.js';
import { toPath } from '../../host/paths.js';
import { isComment, readJsonc } from '../../host/settings-file.js';
import { mistake } from '../../mistake.js';
import { SERVER_OPTION_KEYS } from '../options.js';

/** A config whose servers have been found, but not yet read. */
export interface Config {
  /** Opens a message about it. */
  subject: string;
  isFile: boolean;
  /** Where relative paths start, and what `${workspaceFolder}` stands for. */
  folder: string;
  /** The defaults of VS Code's `inputs`, by id. */
  inputs: Map<unknown, unknown>;
  servers: Map<string, unknown>;
}

const SECTIONS = ['mcpServers', 'servers', 'mcp.servers'];
/** A config in one of these belongs to the folder above. */
const CLIENT_FOLDERS = ['.vscode', '.cursor', '.gemini', '.roo'];
/** With these, other clients hold back servers or tools from outside a server's own entry. */
const RESTRICTIONS = [
  'mcp.allowed',
  'mcp.excluded',
  'tools.exclude',
  'allowMCPServers',
  'excludeMCPServers',
  'excludeTools',
  'disabledMcpServers',
  'disabledMcpjsonServers',
];

export function readConfig(given: unknown): Config {
  if (typeof given !== 'string' && !(given instanceof URL)) {
    return toConfig(given, { subject: 'The MCP config', isFile: false, folder: process.cwd() });
  }
  const path = toPath(given);
  if (!path) {
    const advice = 'For a server at an address, pass { mcpServers: { name: { url } } }';
    throw mistake('mcpTools', `the config must be a path, a file: URL or an object. ${advice}`);
  }
  const subject = `The MCP config ${path}`;
  const folder = CLIENT_FOLDERS.includes(basename(dirname(path))) ? dirname(dirname(path)) : dirname(path);
  const content = readJsonc(subject, path, ([top]) => top === 'mcp' || SECTIONS.includes(String(top)));
  return toConfig(content, { subject, isFile: true, folder });
}

function toConfig(content: unknown, origin: Omit<Config, 'inputs' | 'servers'>): Config {
  const { subject } = origin;
  const sections = SECTIONS.filter((key) => valueAt(content, key) !== undefined);
  if (sections.length === 0) {
    throw mistake(subject, 'it has no "mcpServers" or "servers". Put the servers under one of them, by name');
  }
  const restriction = RESTRICTIONS.find((key) => isListed(valueAt(content, key)));
  if (restriction) {
    throw mistake(subject, `Pawl does not apply "${restriction}". Remove it, and use "disabled" or "disabledTools"`);
  }
  const misplaced = origin.isFile ? undefined : SERVER_OPTION_KEYS.find((key) => valueAt(content, key) !== undefined);
  if (misplaced) throw mistake(subject, `"${misplaced}" belongs in a server's entry, or in the second argument`);

  const servers = new Map<string, unknown>();
  for (const key of sections) {
    const section = valueAt(content, key);
    if (!isObject(section)) throw mistake(subject, `"${key}" must be an object of servers by name`);
    for (const [name, fields] of Object.entries(section)) {
      if (servers.has(name)) throw mistake(subject, `two servers are named ${JSON.stringify(name)}. Rename one`);
      if (isObject(fields) || !isComment(name)) servers.set(name, fields);
    }
  }
  const inputs = ['inputs', 'mcp.inputs'].flatMap((key) => valueAt(content, key)).filter(isObject);
  return { ...origin, servers, inputs: new Map(inputs.map((input) => [input.id, input.default])) };
}

/** VS Code's settings take `a.b` both as one key and as one within another. */
function valueAt(content: unknown, key: string): unknown {
  const step = (parent: unknown, name: string): unknown => (isObject(parent) ? parent[name] : undefined);
  return step(content, key) ?? key.split('.').reduce(step, content);
}

function isListed(value: unknown): boolean {
  return Array.isArray(value) && value.length > 0;
}
