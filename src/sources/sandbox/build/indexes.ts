import { readFileSync } from 'node:fs';
import { isFile } from '../../../system/paths.js';
import { decodeText } from '../../../text/decode.js';
import type { Variables } from '../variables.js';

/** An operator's DNS may point the usual indexes at a cache on a private address, and no tool can choose where they lead. */
const DEFAULT_INDEXES = [
  'pypi.org',
  'files.pythonhosted.org',
  'registry.npmjs.org',
  'proxy.golang.org',
  'sum.golang.org',
];

const INDEX_VARIABLE =
  /^((PIP|UV)_((EXTRA_)?INDEX_URL|FIND_LINKS)|UV_(DEFAULT_)?INDEX|npm_config_registry|GOPROXY|GOSUMDB|\w+_(MIRROR|DOWNLOAD_HOST))$/i;
const PROXY_VARIABLE = /^((https?|all|PIP)_proxy|npm_config_(https_)?proxy)$/i;
/** The settings of pip, uv and npm, which an operator may mount in place of variables. */
const SETTINGS_FILE = /(pip[^/]*\.(conf|ini)|uv\.toml|npmrc)$/;
const COMMENT = /^[ \t]*[#;].*/gm;
/** A variable may list several, with spaces, commas or bars between them, and uv may put a name before each. */
const URLS = /\b(https?|socks\w*):\/\/[^\s,|"']+/gi;
const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;

/** The package indexes and proxies that a build may reach at any address: the usual ones, and the operator's own. */
export function indexesOf(variables: Variables, mounts: readonly string[] = []): { host: string; port: number }[] {
  const named = Object.entries(variables).flatMap(([name, value]) => {
    // A proxy is often written with no scheme.
    if (PROXY_VARIABLE.test(name)) return value.includes('://') ? value : `http://${value}`;
    return INDEX_VARIABLE.test(name) ? (value.match(URLS) ?? []) : [];
  });
  for (const path of mounts.filter((each) => SETTINGS_FILE.test(each) && isFile(each))) {
    named.push(...(decodeText(readFileSync(path)).replace(COMMENT, '').match(URLS) ?? []));
  }
  return [...DEFAULT_INDEXES.map((host) => `https://${host}`), ...named]
    .flatMap((text) => (URL.canParse(text) ? new URL(text) : []))
    .filter(({ hostname }) => URL.canParse(`http://${hostname}`))
    .map(({ protocol, hostname, port }) => ({
      host: hostname,
      port: Number(port) || (DEFAULT_PORTS[protocol] ?? SOCKS_PORT),
    }));
}
