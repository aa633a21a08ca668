import { extname } from 'node:path';
import type { Manifest } from '../manifest.js';
import type { ToolchainName } from './toolchains.js';

/** A manifest's commands as they are run, and what they need. */
export interface Recipe {
  needs: ToolchainName[];
  /** Each runs in a shell of its own. */
  steps: string[];
  run: string;
}

/** How each shows in a manifest: in its language or image, or as a program that a command starts. */
const SIGNS: Record<ToolchainName, { platform: RegExp; programs: string }> = {
  python: { platform: /python/, programs: 'python3?|pip3?|uv' },
  node: { platform: /\b(node|nodejs|javascript|typescript)\b/, programs: 'node|npm|npx' },
  go: { platform: /\bgo(lang)?\b/, programs: 'go' },
  uv: { platform: /\buv\b/, programs: 'uv' },
};

const INTERPRETERS: Record<string, string> = {
  '.py': 'python',
  '.js': 'node',
  '.mjs': 'node',
  '.cjs': 'node',
  '.sh': 'sh',
};

/** `isPlainFile` says whether a path in the tool's folder is a file that cannot be executed. */
export function toRecipe(manifest: Manifest, isPlainFile: (path: string) => boolean): Recipe {
  const declared = toolchainsWhere(({ platform }) => platform.test(manifest.platform));
  const { run, step } = withInterpreter(manifest.run, declared, isPlainFile);
  const steps = [manifest.build, step ?? ''].filter(Boolean);
  const commands = [...steps, run].join('\n');
  const used = toolchainsWhere(({ programs }) => new RegExp(`(^|[;&|(])\\s*(${programs})\\s`, 'm').test(commands));
  return { needs: [...new Set([...declared, ...used])], steps, run };
}

function toolchainsWhere(holds: (sign: (typeof SIGNS)[ToolchainName]) => boolean): ToolchainName[] {
  return (Object.keys(SIGNS) as ToolchainName[]).filter((name) => holds(SIGNS[name]));
}

/** A bare script gets the interpreter of its extension, or else of the manifest's language. */
function withInterpreter(
  run: string,
  declared: ToolchainName[],
  isPlainFile: (path: string) => boolean,
): { run: string; step?: string } {
  const [word = ''] = /^(?:"[^"]+"|'[^']+'|[^\s;&|<>()=]+)(?=[\s;&|<>]|$)/.exec(run) ?? [];
  const script = word.replace(/^["']|["']$/g, '');
  const extension = extname(script);
  // `go run` would compile it again on every call.
  if (extension === '.go')
    return { run: `./pocket-main${run.slice(word.length)}`, step: `go build -o pocket-main ${word}` };
  // One that can be executed names its own shell, which may not be `sh`.
  if (extension === '.sh' && script.includes('/') && !isPlainFile(script)) return { run };
  const language = declared.find((name) => name === 'python' || name === 'node');
  const interpreter = INTERPRETERS[extension] ?? (isPlainFile(script) ? language : undefined);
  return { run: interpreter ? `${interpreter} ${run}` : run };
}
