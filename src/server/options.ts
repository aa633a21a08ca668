import type { Pawl } from '../client/index.js';
import { isObject } from '../json/values.js';
import { aBoolean, aCount, aName, checkOptions, type Rule, required } from '../options/rules.js';
import { MAX_TIMER_MS } from '../system/within-time.js';
import { aSignIn, type SignInOptions } from './sign-in.js';

/** An agent's name, with those of the models that it declares. A value made by `agent()` fits. */
export type OfferedAgent = string | { readonly name: string; readonly models?: readonly string[] };

export interface ServerLimits {
  /** A larger body gets 413. The default, 32 MB, is twice the input that a store allows. */
  bodyBytes?: number;
  /** JSON that nests deeper gets 400; 100 by default. */
  depth?: number;
  /** The requests that one identity may make of one process. More get 429; 3,000 by default. */
  requestsPerMinute?: number;
  /** If Temporal is silent for this long, requests get 503; 4 seconds by default. */
  temporalMs?: number;
  /** A chat completion's run is cancelled if its `tool_calls` go unanswered for this long; an hour by default. */
  toolCallsMs?: number;
}

/** What `serve` and `createHandler` both take. */
export interface ApiOptions {
  /** The client from `connect()`. It is yours to close. */
  pawl: Pawl;
  /** The agents that requests may start, the first being the default. Without it, any name is taken as an agent's. */
  agents?: readonly OfferedAgent[];
  /** The root of Temporal's UI, for the page to link to. */
  temporalUiUrl?: string;
  /** Serves Temporal's codec protocol under `/codec`, to admins, and in a browser only to `temporalUiUrl`. */
  codec?: boolean;
  limits?: ServerLimits;
  /** Serves the OAuth callback too. */
  signIn?: SignInOptions;
}

const LIMIT_RULES: Record<keyof ServerLimits, Rule> = {
  bodyBytes: aCount(500_000_000),
  depth: aCount(1_000),
  requestsPerMinute: aCount(),
  temporalMs: aCount(MAX_TIMER_MS),
  toolCallsMs: aCount(MAX_TIMER_MS),
};

/** The server starts runs through `internals`, so an audit or a check in a wrapper would be skipped without a word. */
export const aPawl: Rule = {
  expected:
    'the client that "await connect()" gives, and not a wrapper of its "start" or "session", which the server ' +
    'would not call (to watch those, give connect() a Temporal "client" with interceptors)',
  accepts(value) {
    if (!isObject(value) || !isObject(value.internals) || !isObject(value.internals.starters)) return false;
    return Object.entries(value.internals.starters).every(([name, method]) => value[name] === method);
  },
};

export const API_RULES: Record<keyof ApiOptions, Rule> = {
  pawl: required(aPawl),
  agents: {
    expected: 'a list of one or more agents or agents’ names',
    accepts: (value) =>
      Array.isArray(value) && value.length > 0 && value.every((each) => aName.accepts(each?.name ?? each)),
  },
  temporalUiUrl: {
    expected: 'an http or https URL, such as http://127.0.0.1:8233',
    accepts: (value) => typeof value === 'string' && /^https?:\/\//.test(value) && URL.canParse(value),
  },
  codec: aBoolean,
  limits: { expected: 'an object', accepts: isObject },
  signIn: aSignIn,
};

export function resolveLimits(limits: ServerLimits = {}): Required<ServerLimits> {
  checkOptions('In the server’s "limits"', limits, LIMIT_RULES);
  return {
    bodyBytes: limits.bodyBytes ?? 32_000_000,
    depth: limits.depth ?? 100,
    requestsPerMinute: limits.requestsPerMinute ?? 3_000,
    temporalMs: limits.temporalMs ?? 4_000,
    toolCallsMs: limits.toolCallsMs ?? 3_600_000,
  };
}
