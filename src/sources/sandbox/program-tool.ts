import PQueue from 'p-queue';
import { type JsonObject, jsonSchema } from '../../core/public.js';
import { messageOf } from '../../errors/errors.js';
import { mistake } from '../../options/rules.js';
import { secretsInVariables } from '../../text/secrets.js';
import { type CallContext, type Tool, tool } from '../../tools/public.js';
import { CALL_LIMITS, MAX_RUNNING_PROGRAMS } from './bounds.js';
import type { Built } from './build/build.js';
import type { Manifest } from './manifest.js';
import type { PocketOptions, Policy } from './options.js';
import { toResult } from './result.js';
import type { Sandbox, SandboxNetwork } from './sandbox.js';
import { inSandbox, supervise, throwUnstarted } from './supervise.js';
import { toEnvironment, toVariables } from './variables.js';

interface Definition {
  subject: string;
  /** What `pawl tools` shows as the tool's source. */
  source: string;
  manifest: Manifest;
  options: PocketOptions;
  policy: Policy;
  sandbox: Sandbox;
  network: SandboxNetwork;
}

const programs = new PQueue({ concurrency: MAX_RUNNING_PROGRAMS });

/** Makes the tool whose every call is one run of the program. */
export function toTool(definition: Definition, prepare: () => Promise<Built>): Tool {
  const { subject, source, manifest, options, policy, sandbox, network } = definition;
  const { name = manifest.name, description = manifest.description, auth = manifest.auth } = policy;
  const { memoryMb = CALL_LIMITS.memoryMb, scratchMb = CALL_LIMITS.scratchMb, outputLength } = options;
  const isOnline = network.kind !== 'none';
  // A manifest does not say whether a call is safe to repeat, but one that can reach nothing outside always is.
  const hasEffects = isOnline || !sandbox.isolatesHost;
  const given = toEnvironment(options.variables);
  // The program reads the variable that its manifest implies, whichever provider the token is from.
  const provider = (manifest.auth ?? auth)?.provider;

  async function execute(input: unknown, { token, idempotencyKey, signal, atMostOnce }: CallContext): Promise<string> {
    const built = await prepare().catch(throwUnstarted);
    const credentials = provider && token ? toVariables(provider, token) : {};
    const secrets = [token ?? '', ...Object.values(credentials), ...secretsInVariables(given)];
    const own = { ...credentials, PAWL_IDEMPOTENCY_KEY: idempotencyKey };
    const variables = { ...built.variables, ...manifest.variables, ...given, ...own };
    const run = inSandbox(sandbox, { ...built, variables, network, memoryMb, scratchMb });
    const supervision = { input: `${JSON.stringify(input)}\n`, signal, secrets, outputLength };
    return toResult(await programs.add(() => supervise(run, supervision)), { isOnline, hasEffects, atMostOnce });
  }

  const own = {
    name,
    description,
    auth,
    source,
    execute,
    input: jsonSchema<JsonObject>(manifest.input),
    forwardsInput: true,
  };
  try {
    return tool({ ...policy, ...own, effects: hasEffects ? 'unknown' : 'none' });
  } catch (error) {
    // All but the schema has been checked by now.
    const fault = messageOf((error as Error).cause ?? error).replace(/\.$/, '');
    throw mistake(`${subject}, in pocket.json, under "inputSchema"`, fault);
  }
}
