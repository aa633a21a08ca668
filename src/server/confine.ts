/** Holds a request to what its identity may choose. A key that is bound to a user is taken to be in that user's hands. */
import type { Run, StartOptions } from '../client/index.js';
import { type Confinement, capLimits, type Reach } from '../core/confinement.js';
import type { ResumeOptions } from '../core/start.js';
import { isObject, type Json } from '../json/values.js';
import { preview } from '../text/fit.js';
import { forbidden } from './errors.js';
import type { Identity } from './identity.js';

/** What an end user cannot set, and where it belongs. */
const RESERVED = {
  context: 'Put it in the key, or in what "authenticate" gives',
  instructions: 'That includes system and developer messages. Put them in the agent, or send them as the user’s words',
  model: 'Leave it out, or offer an agent that has that model first',
  execute: 'Give the agent’s tools execute: "client", or bring "tools" of your own',
} satisfies Partial<Record<keyof StartOptions, string>>;

/** How this identity's run or turn starts. It throws if the options ask for more than the identity may have. */
export function confine(
  identity: Identity,
  options: StartOptions,
): { options: StartOptions; confinement: Confinement } {
  const isEndUser = identity.user !== undefined;
  if (isEndUser) {
    refuseReserved(options);
    refuseForgedResults(options);
  }
  if (identity.context !== undefined && options.context !== undefined)
    throw forbidden('Your key supplies the "context" of its runs. Leave it out.');
  refuseOtherTools(identity, options);
  // The first release's workers refuse a field that they do not know, so none is sent that has nothing to do.
  const isCapped = (isEndUser && (options.limits ?? options.toolConcurrency) !== undefined) || undefined;
  return {
    options: { ...options, ...(identity.context !== undefined && { context: identity.context }) },
    confinement: { permittedTools: identity.allowedTools, isCapped, isByEndUser: isEndUser || undefined },
  };
}

/** A conversation keeps its own history, so an end user has no need to write the agent's part. */
export function refuseForgedReplies({ user }: Identity, input: StartOptions['input']): void {
  if (user === undefined || typeof input === 'string' || input.every(({ role }) => role === 'user')) return;
  throw endUserCannot('add the agent’s messages to a conversation', 'Send only messages with the role "user"');
}

/** The options with which this identity's resume goes on. */
export async function confineResume(identity: Identity, run: Run, options: ResumeOptions): Promise<ResumeOptions> {
  if (identity.user !== undefined) refuseReserved(options);
  const limitsToCap = identity.user === undefined ? undefined : options.limits;
  if (!limitsToCap && !isRestricted(identity)) return options;
  const reach = await run.internals.readReach();
  requireWithin(identity, reach);
  if (!limitsToCap) return options;
  if (reach.ceiling) return { ...options, limits: capLimits(limitsToCap, reach.ceiling) };
  if (reach.isCapped) return options;
  throw endUserCannot('set the "limits" of a turn that never began', 'Resume it without them');
}

/** Throws if steering or resuming this run would lend the identity another's tools or context. */
export async function requireControl(identity: Identity, run: Run): Promise<void> {
  if (isRestricted(identity)) requireWithin(identity, await run.internals.readReach());
}

function isRestricted({ context, allowedTools }: Identity): boolean {
  return context !== undefined || allowedTools !== undefined;
}

function requireWithin({ context, allowedTools }: Identity, reach: Reach): void {
  const hasMoreTools = allowedTools && !reach.permittedTools?.every((name) => allowedTools.includes(name));
  if (!hasMoreTools && agree(context as Json | undefined, reach.context)) return;
  const excess = hasMoreTools ? 'may use tools that your key may not' : 'has another "context" than your key';
  throw forbidden(`This run ${excess}, so you cannot steer or resume it. Start a run or turn of your own.`);
}

/** The agent's schema may have added defaults to a run's context, or dropped fields, so only what both have counts. */
function agree(given: Json | undefined, recorded: Json | undefined): boolean {
  if (given === undefined || recorded === undefined) return true;
  if (typeof given !== 'object' || typeof recorded !== 'object' || !given || !recorded) return given === recorded;
  if (isObject(given) && isObject(recorded))
    return Object.keys(given).every((key) => !Object.hasOwn(recorded, key) || agree(given[key], recorded[key]));
  if (!Array.isArray(given) || !Array.isArray(recorded)) return false;
  return given.length === recorded.length && given.every((item, index) => agree(item, recorded[index]));
}

function refuseReserved(options: Partial<StartOptions>): void {
  for (const [name, wayOut] of Object.entries(RESERVED) as [keyof typeof RESERVED, string][])
    if (options[name] !== undefined) throw endUserCannot(`set "${name}"`, wayOut);
}

/** The model trusts what its tools say. A tool that the run brings cannot share a name with one of the agent's. */
function refuseForgedResults({ input, tools = [] }: StartOptions): void {
  if (typeof input === 'string') return;
  const brought = new Set(tools.map(({ name }) => name));
  const called = input.flatMap((message) => {
    if (message.role === 'assistant') return (message.calls ?? []).map(({ name }) => name);
    return message.role === 'tool' ? message.name : [];
  });
  const forged = called.find((name) => !brought.has(name));
  if (forged === undefined) return;
  const wayOut = 'Send calls only of the "tools" in this request, or use a conversation, which remembers the agent’s';
  throw endUserCannot(`send a call of "${preview(forged, 128)}" or its result`, wayOut);
}

function refuseOtherTools(
  { allowedTools: permitted }: Identity,
  { allowedTools = [], tools = [] }: StartOptions,
): void {
  if (!permitted) return;
  const known = new Set([...permitted, ...tools.map(({ name }) => name)]);
  const other = allowedTools.find((name) => !known.has(name));
  if (other === undefined) return;
  const choices = preview(permitted.join(', ') || 'none', 1_000);
  throw forbidden(`Your key may not use the tool "${preview(other, 128)}". Its tools are: ${choices}.`);
}

function endUserCannot(action: string, wayOut: string): Error {
  return forbidden(
    `A key that is bound to a user cannot ${action}. ${wayOut}. ` +
      'A backend of your own should hold a key with no "user", and name the user in each request.',
  );
}
