import { basename, dirname } from 'node:path';
import type { JSONPath } from 'jsonc-parser';
import { isObject } from '../../../json/values.js';
import { mistake } from '../../../options/rules.js';
import { isComment, readJsonc } from '../../../options/settings-file.js';
import { toPath } from '../../../system/paths.js';
import { SERVER_OPTION_KEYS } from '../options.js';
import { EXCLUDE_KEYS, FIELD_RULES, hasTarget, inUsualForm, isDisabled, isIgnored, transportNamed } from './fields.js';

/** A config whose servers have been found, but not yet read. */
export interface Config {
  /** The words that open a message about the config. */
  subject: string;
  isFile: boolean;
  /** Where relative paths start, and what `${workspaceFolder}` stands for. */
  folder: string;
  /** The defaults of VS Code's `inputs`, by id. */
  inputs: Map<unknown, unknown>;
  servers: Map<string, unknown>;
}

/** Where clients keep their servers. Claude's plugins have them at the top level, with no section. */
const SECTIONS = [
  ...['mcpServers', 'servers', 'mcp.servers', 'mcp', 'context_servers', 'mcp_servers', 'amp.mcpServers'],
  ...['settings.mcp.servers', 'customizations.vscode.mcp.servers'],
];
/** A config in one of these folders belongs to the folder above. */
const CLIENT_FOLDERS = ['.vscode', '.cursor', '.gemini', '.roo', '.zed'];
/** With these lists, other clients hold back servers or tools from outside a server's own entry. */
const RESTRICTIONS = [
  ...['mcp.allowed', 'mcp.excluded', 'tools.exclude', 'allowMCPServers', 'excludeMCPServers', 'amp.tools.disable'],
  ...['disabledMcpServers', 'disabledMcpjsonServers', 'allowedMcpServers', 'deniedMcpServers'],
  ...['includeTools', ...EXCLUDE_KEYS],
];
/** These settings hold rules for a client's own tools too, so they count only if they name a server of the config. */
const PERMISSIONS = ['permissions.deny', 'permissions.ask', 'permission', 'tools', 'agent'];
/** A program or a server gets the values in these fields as text. */
const TEXT_HOLDERS: unknown[] = ['command', 'args', 'env', 'environment', 'headers'];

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
  if (/\.(toml|ya?ml)$/i.test(path)) throw mistake(subject, 'Pawl reads only JSON. Convert it, or pass an object');
  const content = readJsonc(subject, path, holdsServers, (at) => TEXT_HOLDERS.includes(at.at(-2)));
  return toConfig(content, { subject, isFile: true, folder });
}

function holdsServers(at: JSONPath, content: unknown): boolean {
  const [sections, place] = [sectionsOf(content), `${at.join('.')}.`];
  return sections.length === 0 || sections.some((key) => place.startsWith(`${key}.`) || key.startsWith(place));
}

/** OpenCode keeps servers under `mcp`, where VS Code and Gemini CLI keep settings. */
function sectionsOf(content: unknown): string[] {
  return SECTIONS.filter((key) =>
    key === 'mcp' ? hasServer(valueAt(content, key)) : valueAt(content, key) !== undefined,
  );
}

function hasServer(section: unknown): section is Record<string, unknown> {
  return isObject(section) && Object.values(section).some(hasTarget);
}

function toConfig(content: unknown, origin: Omit<Config, 'inputs' | 'servers'>): Config {
  const { subject } = origin;
  const misplaced = origin.isFile ? undefined : SERVER_OPTION_KEYS.find((key) => valueAt(content, key) !== undefined);
  if (misplaced) throw mistake(subject, `"${misplaced}" belongs in a server's entry, or in the second argument`);

  const servers = serversIn(subject, content);
  const restriction = findRestriction(content, servers);
  if (restriction) {
    throw mistake(subject, `Pawl does not apply "${restriction}". Remove it, and use "disabled" or "disabledTools"`);
  }
  const inputs = ['inputs', 'mcp.inputs'].flatMap((key) => valueAt(content, key)).filter(isObject);
  return { ...origin, servers, inputs: new Map(inputs.map((input) => [input.id, input.default])) };
}

function serversIn(subject: string, content: unknown): Config['servers'] {
  const sections = sectionsOf(content).map((key): [string, unknown] => [key, valueAt(content, key)]);
  if (sections.length === 0) {
    if (!hasServer(content)) {
      throw mistake(subject, 'it has no "mcpServers" or "servers". Put the servers under one of them, by name');
    }
    const { $schema: _, inputs: __, ...bare } = content;
    sections.push(['', bare]);
  } else {
    const [stray] = Object.entries(content as object).find(([name, fields]) => isStrayServer(name, fields)) ?? [];
    const section = `"${sections[0]?.[0]}"`;
    if (stray) throw mistake(subject, `the server ${JSON.stringify(stray)} is outside ${section}. Move it in there`);
  }
  const servers = new Map<string, unknown>();
  for (const [key, section] of sections) {
    if (!isObject(section)) throw mistake(subject, `"${key}" must be an object of servers by name`);
    for (const [name, fields] of Object.entries(section)) {
      if (servers.has(name)) throw mistake(subject, `two servers are named ${JSON.stringify(name)}. Rename one`);
      if (isObject(fields) || !isComment(name)) servers.set(name, fields);
    }
  }
  return servers;
}

/** A client's settings may have a `command` or a `url` too, but with fields or a type that no server has. */
function isStrayServer(name: string, given: unknown): boolean {
  if (SECTIONS.includes(name) || isComment(name) || !hasTarget(given) || isDisabled(given)) return false;
  const isField = (key: string): boolean => key in FIELD_RULES || SERVER_OPTION_KEYS.includes(key) || isIgnored(key);
  return Object.keys(inUsualForm(given)).every(isField) && transportNamed(given.type ?? 'stdio') !== undefined;
}

function findRestriction(content: unknown, servers: Config['servers']): string | undefined {
  // Claude writes mcp__shop__refund, OpenCode shop_refund or shop*, and Zed mcp:shop:refund or "shop": { "tools": … }.
  const signs = [...servers.keys()].flatMap((name) => [
    `"mcp__${name}`,
    `"${name}_`,
    `"${name}*`,
    `"mcp:${name}:`,
    `"${name}":{"tools"`,
  ]);
  const namesServer = (key: string): boolean =>
    !servers.has(key) && signs.some((sign) => JSON.stringify(valueAt(content, key))?.includes(sign));
  return RESTRICTIONS.find((key) => isListed(valueAt(content, key))) ?? PERMISSIONS.find(namesServer);
}

/** VS Code's settings take `a.b` both as one key and as one within another. */
function valueAt(content: unknown, key: string): unknown {
  if (!isObject(content)) return undefined;
  const [first = '', rest] = key.split(/\.(.*)/);
  return content[key] ?? (rest ? valueAt(content[first], rest) : undefined);
}

function isListed(value: unknown): boolean {
  return Array.isArray(value) && value.length > 0;
}
