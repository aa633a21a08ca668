import { randomUUID } from 'node:crypto';
import type { ApprovalAnswer } from '../core/answers.js';
import { type DoneMove, failure, type Judgement, type PauseMove } from '../core/calls.js';
import { tenantOf } from '../core/ids.js';
import { connectorOf, type NamedLink, type SignInPause } from '../core/pause.js';
import type { CheckAnswerInput, CheckCallInput, RunScope } from '../protocol/activities.js';
import type { AuthRequirement } from '../tools/options.js';
import { ToolError } from '../tools/tool-error.js';
import { currentExecution } from './context.js';
import type { Host } from './host.js';
import { runUserCode } from './user-code.js';

function ownerOf({ user }: Pick<RunScope, 'user'>): { user?: string; tenant?: string } {
  return { user, tenant: tenantOf(currentExecution().workflowId) };
}

export function mustSignIn(host: Host, run: RunScope, requirement: AuthRequirement): Promise<boolean> {
  return host.gate.lacks(requirement, ownerOf(run));
}

/** Makes a link whose callback answers a pause, which is yet to open. The pause's id begins with `prefix`. */
export async function linkFor(
  host: Host,
  run: RunScope,
  requirement: AuthRequirement,
  prefix: string,
): Promise<NamedLink> {
  const id = `${prefix}-sign-in-${randomUUID().slice(0, 8)}`;
  const waiter = { workflowId: run.lineage?.rootId ?? currentExecution().workflowId, pauseId: id };
  return { id, ...(await host.gate.link(requirement, ownerOf(run), waiter)) };
}

/** The call fails at once if no link can ever be made, as when an MCP server has no PKCE. */
export function pauseForSignIn(
  host: Host,
  { run, call, isChecked }: CheckCallInput,
  requirement: AuthRequirement,
): Promise<PauseMove | DoneMove> {
  return runUserCode(() =>
    linkFor(host, run, requirement, call.id).then(
      (link): PauseMove => ({ kind: 'pause', for: 'sign_in', input: call.input, isChecked, link }),
      (error: unknown) => (error instanceof ToolError ? failure(error.message) : Promise.reject(error)),
    ),
  );
}

/** Anyone who can signal may say that the user has signed in. Only the store is believed. */
export async function judgeSignIn(
  host: Host,
  { approved, by, reason }: ApprovalAnswer,
  pause: Omit<SignInPause, 'input'>,
  { run, answer }: CheckAnswerInput,
): Promise<Judgement> {
  const { id, provider, scopes } = pause;
  const isForCall = connectorOf(pause) === undefined;
  if (!approved) {
    const why = reason || `The sign-in to "${provider}" was refused.`;
    const move = isForCall ? failure(`This call was denied, so it did not run. ${why}`) : undefined;
    return { resolution: { outcome: 'denied', by, reason }, move };
  }
  const requirement = { provider, scopes };
  // A token can go between its callback and this. The link is spent by then, so the call is let through to get another.
  const isSpent = async (): Promise<boolean> =>
    'signal' in answer && !(await host.gate.hasLink(requirement, ownerOf(run), id));
  if ((await mustSignIn(host, run, requirement)) && !(await isSpent()))
    return `The user has not signed in to "${provider}". Send them the pause’s "url".`;
  return { resolution: { outcome: 'signed_in', by: run.user }, move: isForCall ? { kind: 'check' } : undefined };
}

/** A pause of another kind cannot wait for a sign-in as well, so whoever answers it is handed the link. */
export async function askToSignInFirst(host: Host, run: RunScope, requirement: AuthRequirement): Promise<string> {
  const { url } = await host.gate.link(requirement, ownerOf(run));
  return `The tool cannot be found until the user signs in again. Then send the answer once more. Their link: ${url}`;
}
