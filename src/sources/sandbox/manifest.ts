import { statSync } from 'node:fs';
import { join } from 'node:path';
import { isObject, type JsonObject } from '../../json/values.js';
import { aName, anObject, aScopeList, aString, findFault, mistake, type Rule, required } from '../../options/rules.js';
import { isComment, readJsonc } from '../../options/settings-file.js';
import { isFile } from '../../system/paths.js';
import type { AuthRequirement } from '../../tools/public.js';
import { MAX_ARGUMENT_BYTES, MAX_MANIFEST_BYTES } from './bounds.js';
import { isArgument, type PocketVariables, someVariables, toEnvironment, type Variables } from './variables.js';

/** What a `pocket.json` says. */
export interface Manifest {
  name: string;
  description: string;
  input: JsonObject;
  /** The manifest's `language` and `baseImage`, in lower case. No image is pulled: they only say what the commands need. */
  platform: string;
  auth?: AuthRequirement;
  variables: Variables;
  /** Shell commands. `build` is empty if there is none. */
  build: string;
  run: string;
}

const aCommand: Rule = { expected: `a shell command of at most ${MAX_ARGUMENT_BYTES} bytes`, accepts: isArgument };

const TOP_RULES = {
  tool: required(anObject),
  entrypoint: required(anObject),
  language: aString,
  baseImage: aString,
  auth: anObject,
  variables: anObject,
};
const TOOL_RULES = { name: required(aName), description: aString, inputSchema: anObject };
const ENTRYPOINT_RULES = {
  build: aCommand,
  run: required({ ...aCommand, accepts: (value) => isArgument(value) && value.trim() !== '' }),
};
/** `auth_handler` picks a way of signing in, and here the provider's settings do that. */
const AUTH_RULES = { auth_provider: required(aName), scopes: aScopeList };

/** Reads the manifest in a tool's folder. It may have comments and trailing commas. */
export function readManifest(subject: string, folder: string): Manifest {
  const path = join(folder, 'pocket.json');
  if (!isFile(path)) throw mistake(subject, 'there is no pocket.json in it. Name the folder that holds one');
  const where = `${subject}, in pocket.json`;
  if (statSync(path).size > MAX_MANIFEST_BYTES) {
    throw mistake(where, `it is larger than ${MAX_MANIFEST_BYTES} bytes. Shorten it`);
  }
  const json = readJsonc(where, path, () => true);
  const top = fieldsOf<Top>(where, json, TOP_RULES);
  const tool = fieldsOf<Declaration>(`${where}, under "tool"`, top.tool, TOOL_RULES);
  const { build = '', run } = fieldsOf<Entrypoint>(`${where}, under "entrypoint"`, top.entrypoint, ENTRYPOINT_RULES);
  const auth = top.auth && fieldsOf<Auth>(`${where}, under "auth"`, top.auth, AUTH_RULES);
  const variables = Object.fromEntries(Object.entries(top.variables ?? {}).filter(([name]) => !isComment(name)));
  fieldsOf(where, { variables }, { variables: someVariables });
  return {
    name: tool.name,
    description: tool.description ?? '',
    input: { type: 'object', ...tool.inputSchema },
    platform: `${top.language ?? ''} ${top.baseImage ?? ''}`.toLowerCase(),
    auth: auth && { provider: auth.auth_provider.toLowerCase(), scopes: auth.scopes },
    variables: toEnvironment(variables),
    build: build.trim(),
    run: run.trim(),
  };
}

interface Top {
  tool: unknown;
  entrypoint: unknown;
  language?: string;
  baseImage?: string;
  auth?: object;
  variables?: PocketVariables;
}
type Declaration = { name: string; description?: string; inputSchema?: JsonObject };
type Entrypoint = { build?: string; run: string };
type Auth = { auth_provider: string; scopes?: string[] };

/** Real manifests have stray fields, which are ignored. A misspelt form of a known field is refused. */
function fieldsOf<Fields>(subject: string, section: unknown, rules: Record<string, Rule>): Fields {
  if (!isObject(section)) throw mistake(subject, `expected an object with the fields ${Object.keys(rules).join(', ')}`);
  const known = new Set(Object.keys(rules).map(skeletonOf));
  const fields = Object.fromEntries(
    Object.entries(section).filter(([key, value]) => value !== null && known.has(skeletonOf(key))),
  );
  const fault = findFault(fields, rules);
  if (fault !== undefined) throw mistake(subject, fault);
  return fields as Fields;
}

function skeletonOf(key: string): string {
  return key.toLowerCase().replace(/[\s_-]|s$/g, '');
}
