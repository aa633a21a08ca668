import { findNumberFault } from '../json/numbers.js';
import { findJsonFault, isObject, type Json, type JsonObject } from '../json/values.js';
import { aBoolean, anObject, anything, aString, aText, findFault, type Rule, required } from '../options/rules.js';
import { MAX_ANSWER_BYTES, MAX_DEPTH } from './bounds.js';

interface PausedCall {
  /** What an answer names. Each pause has its own id, so an answer can never settle a later one. */
  id: string;
  callId: string;
  tool: string;
  /** The exact arguments, with defaults filled in. */
  input: JsonObject;
  /** The sub-agent whose call it is, if it is not the run's own. It is answered on the root run all the same. */
  via?: { agent: string; runId: string };
}

/** The call runs only if someone approves it. Answer with `approve` or `deny`. */
export interface ApprovalPause extends PausedCall {
  kind: 'approval';
  /** When the call is denied for want of an answer, in ISO 8601. */
  expiresAt?: string;
}

/** An `atMostOnce` call may or may not have taken effect. Find out which, and `submit` that or a retry. */
export interface UnknownOutcomePause extends PausedCall {
  kind: 'unknown_outcome';
  /** How the call ended. */
  reason: string;
  /** The key that the tool was given, by which to look the call up. */
  idempotencyKey: string;
}

/** The caller is to run the tool. Answer with `submit`. */
export interface ClientToolPause extends PausedCall {
  kind: 'client_tool';
}

/** The model has asked something. Answer with `submit`. */
export interface QuestionPause extends PausedCall {
  kind: 'question';
  input: JsonObject & { question: string; choices?: string[] };
}

/** Where a user signs in. */
export interface SignInLink {
  /** For the run's user alone. It works once. */
  url: string;
  provider: string;
  scopes: string[];
  /** When the link lapses and the call is denied, in ISO 8601. */
  expiresAt: string;
}

/**
 * The run's user must follow `url`, and the callback answers. `deny` gives up. If an MCP server needs the sign-in even
 * to list its tools, `tool` is the server's name and `callId` is empty.
 */
export interface SignInPause extends PausedCall, SignInLink {
  kind: 'sign_in';
}

/** The pauses that take the place of running a call. */
export type HandOver = ClientToolPause | QuestionPause;

export type Pause = ApprovalPause | UnknownOutcomePause | HandOver | SignInPause;

/** The signal that answers each kind of pause. */
export const SIGNAL_FOR = {
  approval: 'approval',
  unknown_outcome: 'submit',
  client_tool: 'submit',
  question: 'submit',
  // Approving it only asks a worker to look for the token.
  sign_in: 'approval',
} as const;
export type AnswerSignal = (typeof SIGNAL_FOR)[Pause['kind']];

interface AnswerFields {
  id: string;
  by?: string;
  /** Lets the sender find the outcome of this very answer in history. */
  answerId?: string;
}

/** What the `approval` signal carries. */
export interface ApprovalAnswer extends AnswerFields {
  approved: boolean;
  reason?: string;
  input?: JsonObject;
  remember?: boolean;
}

/** What the `submit` signal carries: a result, an error or, for an unknown outcome, a retry. */
export interface SubmitAnswer extends AnswerFields {
  result?: Json;
  error?: string;
  retry?: true;
}

const ANSWER_FIELDS: Record<keyof AnswerFields, Rule> = { id: required(aString), by: aText(256), answerId: aText(128) };
const aReason: Rule = {
  expected: 'a string of at most 2000 characters',
  accepts: (value) => typeof value === 'string' && value.length <= 2000,
};
const aTrue: Rule = { expected: 'true, or left out', accepts: (value) => value === true };
const ANSWER_RULES: Record<AnswerSignal, Record<string, Rule>> = {
  approval: { ...ANSWER_FIELDS, approved: required(aBoolean), reason: aReason, input: anObject, remember: aBoolean },
  submit: { ...ANSWER_FIELDS, result: anything, error: aString, retry: aTrue },
};

/** Says what is wrong with the form of a signal's payload, if anything is. Anyone can send one, from any language. */
export function findAnswerFault(signal: AnswerSignal, payload: unknown): string | undefined {
  const fault =
    findFault(payload, ANSWER_RULES[signal]) ?? findJsonFault('it', payload, MAX_ANSWER_BYTES, MAX_DEPTH + 1);
  if (fault !== undefined || !isObject(payload)) return fault;
  const numberFault = findNumberFault(JSON.stringify(payload));
  if (numberFault !== undefined) return numberFault;
  const outcomes = [payload.result, payload.error, payload.retry].filter((each) => each !== undefined);
  return signal === 'submit' && outcomes.length !== 1 ? 'give either "result" or "error", or "retry" alone' : undefined;
}

/** The id and sender of an answer that may be malformed in any other way. */
export function originOf({ answerId, by }: Record<string, unknown>): { answerId?: string; by?: string } {
  return {
    answerId: ANSWER_FIELDS.answerId.accepts(answerId) ? String(answerId) : undefined,
    by: ANSWER_FIELDS.by.accepts(by) ? String(by) : undefined,
  };
}

/** What a choice made at this pause is remembered under. Two agents can each have a tool of one name. */
export function choiceKeyOf({ tool, via }: Pause): string {
  return via ? `${tool}@${via.agent}` : tool;
}

/** Followed by a connector's name, it remembers a refusal to sign in. No tool's name has a space. */
export const REFUSED_SIGN_IN = 'sign-in ';

/** How a pause ended. */
export interface Resolution {
  /** It is `withdrawn` if the run stopped with the pause open. */
  outcome: 'approved' | 'signed_in' | 'denied' | 'expired' | 'submitted' | 'withdrawn';
  by?: string;
  reason?: string;
  /** The arguments that will run, where the approver edited them. */
  input?: JsonObject;
  /** The choice also stands for this tool's other calls in the run. */
  remember?: boolean;
  /** What was submitted is that the call should run again. */
  retry?: true;
}

/** The approval under which a call runs. */
export interface Approval {
  by?: string;
  /** When Temporal received the answer, in ISO 8601. */
  at: string;
  edited: boolean;
}
