import PQueue from 'p-queue';
import type { GuardOptions } from '../../net/address-guard.js';
import { secretsInVariables } from '../../text/secrets.js';
import type { ToolContext } from '../../tools/context.js';
import { compileInput, type Tool, toInternals } from '../../tools/tool.js';
import { CALL_LIMITS, MAX_RUNNING_PROGRAMS } from './bounds.js';
import type { Built } from './build/build.js';
import type { Sandbox } from './isolation/sandbox.js';
import type { Manifest } from './manifest.js';
import type { PocketOptions, Policy } from './options.js';
import { toResult } from './result.js';
import { supervise, throwUnstarted } from './supervise.js';
import { toEnvironment, toVariables } from './variables.js';

/** A program that is ready to be called. */
export interface Program extends Built {
  sandbox: Sandbox;
  guard: GuardOptions;
}

interface Definition {
  subject: string;
  /** What `pawl tools` shows as its source. */
  source: string;
  manifest: Manifest;
  options: PocketOptions;
  policy: Policy;
}

const programs = new PQueue({ concurrency: MAX_RUNNING_PROGRAMS });

export function hasNetwork({ manifest, options }: Pick<Definition, 'manifest' | 'options'>): boolean {
  return options.network ?? ((options.auth ?? manifest.auth) !== undefined || options.sandbox === 'none');
}

/** Makes the tool whose every call is one run of the program. */
export function toTool(
  { subject, source, manifest, options, policy }: Definition,
  prepare: () => Promise<Program>,
): Tool {
  const { name = manifest.name, description = manifest.description, auth = manifest.auth } = policy;
  const { memoryMb = CALL_LIMITS.memoryMb, scratchMb = CALL_LIMITS.scratchMb, outputLength } = options;
  const network = hasNetwork({ manifest, options });
  const given = toEnvironment(options.variables);
  // The program reads the variable that its manifest implies, whichever provider the token is from.
  const keyOwner = (manifest.auth ?? auth)?.provider;

  async function execute(input: unknown, { token, idempotencyKey, signal }: ToolContext): Promise<string> {
    const { sandbox, guard, ...program } = await prepare().catch(throwUnstarted);
    const credentials = keyOwner && token ? toVariables(keyOwner, token) : {};
    const secrets = [token ?? '', ...Object.values(credentials), ...secretsInVariables(given)];
    const own = { ...credentials, PAWL_IDEMPOTENCY_KEY: idempotencyKey };
    const variables = { ...program.variables, ...manifest.variables, ...given, ...own };
    const job = { ...program, variables, isBuild: false, network: network ? guard : undefined, memoryMb, scratchMb };
    const supervision = { input: `${JSON.stringify(input)}\n`, signal, secrets, outputLength };
    return toResult(await programs.add(() => supervise(() => sandbox.start(job), supervision)), {
      network,
      atMostOnce: internals.policy.atMostOnce,
    });
  }

  const where = `${subject}, in pocket.json, under "inputSchema"`;
  const { schema, validate } = compileInput(where, { ...policy, input: manifest.input }, { isForeign: true });
  const definition = { ...policy, name, description, auth, execute } as Parameters<typeof toInternals>[0];
  // A manifest does not say whether a call is safe to repeat, but one that can reach nothing outside always is.
  const internals = toInternals(definition, validate, network ? 'unknown' : 'none');
  return { name, description, schema, internals: { ...internals, source } };
}
