import { extname, normalize } from 'node:path';
import type { Manifest } from '../manifest.js';
import type { Entry } from '../source/snapshot.js';
import type { ToolchainName } from './toolchains.js';

/** A manifest's commands as they are run, and what they need. */
export interface Recipe {
  needs: ToolchainName[];
  /** Each step of the build runs in a shell of its own. */
  steps: string[];
  run: string;
}

/** How each toolchain shows in a manifest: in its language or image, or as a program that a command starts. */
const SIGNS: Record<ToolchainName, { platform: RegExp; programs: string }> = {
  python: { platform: /python/, programs: 'python3?|pip3?|uv' },
  node: { platform: /\b(node|nodejs|javascript|typescript)\b/, programs: 'node|npm|npx' },
  go: { platform: /\bgo(lang)?\b/, programs: 'go' },
  uv: { platform: /\buv\b/, programs: 'uv' },
};

/** What may come before a program's name in a shell command. */
const COMMAND_START = String.raw`(^|[;&|(])\s*((exec|env|\w+=[^\s;&|(]*)\s+)*`;

const INTERPRETERS: Record<string, string> = { '.py': 'python', '.js': 'node', '.mjs': 'node', '.cjs': 'node' };
/** The interpreter's folder is dropped, as it only says where the script's author has that program. */
const SHEBANG = /^#! *\S*\/(?:env +(?:-S +)?)?(.+)/;

export function toRecipe(manifest: Manifest, entries: readonly Entry[]): Recipe {
  const declared = toolchainsWhere(({ platform }) => platform.test(manifest.platform));
  const { run, step } = withInterpreter(manifest.run, declared, entries);
  const steps = [manifest.build, step ?? ''].filter(Boolean);
  const commands = [...steps, run].join('\n');
  const used = toolchainsWhere(({ programs }) => new RegExp(`${COMMAND_START}(${programs})\\s`, 'm').test(commands));
  return { needs: [...new Set([...declared, ...used])], steps, run };
}

function toolchainsWhere(holds: (sign: (typeof SIGNS)[ToolchainName]) => boolean): ToolchainName[] {
  return (Object.keys(SIGNS) as ToolchainName[]).filter((name) => holds(SIGNS[name]));
}

/** A bare script gets the interpreter of its extension, or else of its `#!` line, or else of the manifest's language. */
function withInterpreter(
  run: string,
  declared: ToolchainName[],
  entries: readonly Entry[],
): { run: string; step?: string } {
  const [word = ''] = /^(?:"[^"]+"|'[^']+'|[^\s;&|<>()=]+)(?=[\s;&|<>]|$)/.exec(run) ?? [];
  const script = word.replace(/^["']|["']$/g, '');
  const extension = extname(script);
  // `go run` would compile it again on every call.
  if (extension === '.go')
    return { run: `./pocket-main${run.slice(word.length)}`, step: `go build -o pocket-main ${word}` };
  if (INTERPRETERS[extension]) return { run: `${INTERPRETERS[extension]} ${run}` };
  const file = entries.find(({ path }) => path === normalize(script));
  // The shell can start an executable by its path, and the build may yet make one.
  if (script.includes('/') && file?.kind !== 'file') return { run };
  const named = SHEBANG.exec(file?.content.toString('utf8', 0, 256) ?? '')?.[1];
  const language =
    file && file.kind !== 'folder' ? declared.find((name) => name === 'python' || name === 'node') : undefined;
  const interpreter = named ?? (extension === '.sh' ? 'sh' : language);
  return { run: interpreter ? `${interpreter} ${run}` : run };
}
