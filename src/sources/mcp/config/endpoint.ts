import { resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { parseEnv } from 'node:util';
import { mistake } from '../../../options/rules.js';
import { readText } from '../../../options/settings-file.js';
import { secretsAmong, secretsInArgs, secretsInUrl, secretsInVariables } from '../../../text/secrets.js';
import { aHeadersOption } from '../../headers.js';
import type { Entry, LocalTarget, RemoteTarget, Strings } from './entry.js';
import { Variables } from './variables.js';

/** How to reach a server, with every variable filled in. The names of headers are in lower case. */
export type Endpoint = (LocalTarget | RemoteTarget) & { secrets: string[] };

/** Reads the environment, so it is called when the connector opens. */
export function toEndpoint(entry: Entry): Endpoint {
  const { target } = entry;
  const variables = new Variables(entry);
  const endpoint = target.type === 'stdio' ? toLocal(entry, target, variables) : toRemote(entry, target, variables);
  return { ...endpoint, secrets: [...endpoint.secrets, ...variables.secrets] };
}

export function withHeaders(endpoint: Endpoint, headers: Strings): Endpoint {
  if (endpoint.type === 'stdio') return endpoint;
  const secrets = [...endpoint.secrets, ...secretsAmong(headers)];
  return { ...endpoint, headers: { ...endpoint.headers, ...headers }, secrets };
}

function toLocal({ subject, folder }: Entry, target: LocalTarget, variables: Variables): Endpoint {
  const path = target.envFile && resolve(folder, variables.fillPath('envFile', target.envFile));
  const fromFile = path ? parseEnvFile(readText(subject, '"envFile"', path)) : {};
  const env = { ...fromFile, ...variables.fillAll('env', target.env) };
  const args = variables.fillArgs(target, env);
  return {
    type: 'stdio',
    command: variables.fillPath('command', target.command, env),
    args,
    env,
    cwd: resolve(folder, variables.fillPath('cwd', target.cwd ?? '.')),
    secrets: [...secretsInVariables(env), ...secretsInArgs(args), ...args.flatMap(secretsInUrl)],
  };
}

/** Node 20 drops a lone carriage return, and takes a line of spaces or an indented comment as part of the next name. */
function parseEnvFile(text: string): Strings {
  return parseEnv(text.replace(/\r\n?/g, '\n').replace(/^[ \t]+(?=#|$)/gm, '')) as Strings;
}

function toRemote({ subject }: Entry, target: RemoteTarget, variables: Variables): Endpoint {
  const text = variables.fill('url', target.url);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw mistake(subject, '"url" must begin with http:// or https://');
  // `fetch` refuses a URL that has credentials, and quotes it in the error.
  const credentials = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  const headers: Strings = url.username || url.password ? { authorization: `Basic ${credentials}` } : {};
  Object.assign(url, { username: '', password: '' });
  for (const [name, value] of Object.entries(variables.fillAll('headers', target.headers))) {
    // A no-break space comes with a paste from a web page, and no server takes it for a space.
    if (!aHeadersOption.accepts({ [name]: value.trim() }) || value.trim().includes('\u00a0')) {
      const advice = 'Look for a line break, or a character that is not ASCII';
      throw mistake(subject, `"headers" has a name or a value that HTTP does not allow. ${advice}`);
    }
    headers[name.toLowerCase()] = value.trim();
  }
  // Some services put the key in the path, which a 404 echoes whole. One segment alone may be an id that results need.
  const path = /[^/]{20}/.test(url.pathname) ? [url.pathname] : [];
  return {
    type: target.type,
    url: url.href,
    headers,
    secrets: [...secretsAmong(headers), ...secretsInUrl(text), ...path],
  };
}
