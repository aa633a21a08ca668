import { createRequire } from 'node:module';
import type { ts } from 'ts-morph';
import { PawlError } from '../../errors/errors.js';
import { findAbove } from './files.js';

/** One module, as the compiler sees it. */
export interface Compiler {
  /** The compiler's own API. It is handed round, because importing it would load it. */
  ts: typeof ts;
  program: ts.Program;
  checker: ts.TypeChecker;
  file: ts.SourceFile;
  /** The nearest tsconfig.json and those that it extends. */
  configFiles: string[];
  /** The compiler's options, as the user set them. */
  options: ts.CompilerOptions;
}

/** The diagnostics of a config that cannot be read. An option that is newer than this compiler does no harm. */
const isFatalForConfig = ({ code }: ts.Diagnostic): boolean => code < 2000 || code === 5083 || code === 6053;

/** Parses a module and all that it imports. It refuses syntax errors, and leaves type errors to the user's compiler. */
export function compile(path: string): Compiler {
  const { Project, ts } = loadTsMorph(path);
  const { options, configFiles, ambientFiles } = readConfig(ts, path);
  const project = new Project({
    compilerOptions: {
      ...options,
      // Without it, `null` and `undefined` vanish from every type.
      strictNullChecks: true,
      allowJs: true,
      // This resolution finds whatever the others would.
      module: ts.ModuleKind.Preserve,
      moduleResolution: ts.ModuleResolutionKind.Bundler,
    },
  });
  for (const ambient of ambientFiles) project.addSourceFileAtPath(ambient);
  const file = project.addSourceFileAtPath(path).compilerNode;
  const program = project.getProgram().compilerObject;
  const ownFiles = program.getSourceFiles().filter(({ isDeclarationFile }) => !isDeclarationFile);
  refuse(ts, ownFiles.flatMap((own) => program.getSyntacticDiagnostics(own))[0]);
  return { ts, program, checker: program.getTypeChecker(), file, configFiles, options };
}

function loadTsMorph(path: string): typeof import('ts-morph') {
  try {
    return createRequire(import.meta.url)('ts-morph');
  } catch (cause) {
    const advice = 'Install it, or deploy the manifest that "pawl build" writes';
    throw new PawlError('invalid_definition', `Cannot load ts-morph to read ${path}. ${advice}.`, { cause });
  }
}

function readConfig(
  api: typeof ts,
  path: string,
): { options: ts.CompilerOptions; configFiles: string[]; ambientFiles: string[] } {
  const config = findAbove(path, 'tsconfig.json');
  const host = { ...api.sys, onUnRecoverableConfigFileDiagnostic: (fault: ts.Diagnostic) => refuse(api, fault) };
  const extended = new Map<string, ts.ExtendedConfigCacheEntry>();
  const parsed = config && api.getParsedCommandLineOfConfigFile(config, undefined, host, extended);
  if (!config || !parsed) {
    return {
      // The library of a web worker has the globals that Node shares with the web, and is far smaller than the DOM's.
      options: { target: api.ScriptTarget.ESNext, lib: ['lib.esnext.d.ts', 'lib.webworker.d.ts'] },
      configFiles: [],
      ambientFiles: [],
    };
  }
  refuse(api, api.getConfigFileParsingDiagnostics(parsed).find(isFatalForConfig), config);
  return {
    options: parsed.options,
    configFiles: [config, ...extended.keys()],
    ambientFiles: parsed.fileNames.filter((name) => /\.d\.[cm]?ts$/.test(name)),
  };
}

function refuse(api: typeof ts, fault: ts.Diagnostic | undefined, path = 'tsconfig.json'): void {
  if (!fault) return;
  const at = fault.file?.getLineAndCharacterOfPosition(fault.start ?? 0);
  const place = at ? `${fault.file?.fileName}:${at.line + 1}:${at.character + 1}` : path;
  const message = api.flattenDiagnosticMessageText(fault.messageText, ' ');
  throw new PawlError(
    'invalid_definition',
    `Cannot parse ${place}: ${message} Correct the file, and save it as UTF-8.`,
  );
}
