import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../../errors/errors.js';
import { isObject, type JsonObject } from '../../json/values.js';
import { GUARD_RULES, type GuardOptions } from '../../net/address-guard.js';
import { aBoolean, aCount, anObject, aText, checkOptions, mistake, type Rule } from '../../options/rules.js';
import { tool } from '../../tools/public.js';
import { type BuiltInOptions, policyOptions } from '../options.js';
import { MAX_BUILD_MS, MAX_MOUNTS, MAX_OUTPUT_LENGTH } from './bounds.js';
import { findSandboxFault, type Sandbox } from './sandbox.js';
import { isArgument, type PocketVariables, someVariables } from './variables.js';

/** What a call or a build is given. */
export interface PocketResources {
  /** Environment variables. None of the worker's own are passed on. */
  variables?: PocketVariables;
  /** Files and folders of the worker's to show, read-only and at the same path. */
  mounts?: readonly string[];
  /** The limit on each process's memory: 1,024 in a call, and 4,096 in a build. */
  memoryMb?: number;
  /** The size of `/tmp`, which is held in memory: 256 in a call, and 4,096 in a build. */
  scratchMb?: number;
}

/** An option that `tool` has too means the same here, and replaces what `pocket.json` says. */
export interface PocketOptions<Deps = unknown, Context = unknown>
  extends BuiltInOptions<JsonObject, Deps, Context, string>,
    GuardOptions,
    PocketResources {
  /** Whether calls can reach public addresses, and those in `allow`. By default, only if the tool has `auth`. */
  network?: boolean;
  /** A program that prints more characters than this is stopped, and its result is cut; 4,000,000 by default. */
  outputLength?: number;
  /**
   * The build gets these alone, and the network. Its `allow` adds to the tool's, and it may reach a package index or a
   * proxy that its `variables` name. It has ten minutes by default.
   */
  build?: PocketResources & Pick<GuardOptions, 'allow'> & { timeoutMs?: number };
  /** `'bubblewrap'` by default. `'none'` runs the program and its build with all the rights of the worker's user. */
  sandbox?: 'bubblewrap' | 'none' | Sandbox;
  /** Where checkouts and builds are kept; by default, in the user's cache folder. */
  cacheDir?: string;
}

export type Policy = BuiltInOptions<JsonObject, unknown, unknown, string>;

const MAX_MB = 1_000_000;

const RESOURCE_RULES: Record<keyof PocketResources, Rule> = {
  variables: someVariables,
  mounts: {
    expected: `a list of at most ${MAX_MOUNTS} paths`,
    accepts: (value) =>
      Array.isArray(value) && value.length <= MAX_MOUNTS && value.every((path) => isArgument(path) && path !== ''),
  },
  memoryMb: aCount(MAX_MB),
  scratchMb: aCount(MAX_MB),
};

const BUILD_RULES = { ...RESOURCE_RULES, allow: GUARD_RULES.allow, timeoutMs: aCount(MAX_BUILD_MS) };

const RULES: Record<Exclude<keyof PocketOptions, keyof Policy>, Rule> = {
  ...RESOURCE_RULES,
  ...GUARD_RULES,
  network: aBoolean,
  outputLength: aCount(MAX_OUTPUT_LENGTH),
  build: anObject,
  sandbox: {
    expected: '"bubblewrap" or "none", or a Sandbox of your own',
    accepts: (value) => value === 'bubblewrap' || value === 'none' || isObject(value),
  },
  cacheDir: aText(4_096),
};

/** Throws if the options are unusable, and gives those that are `tool`'s. A git source has no manifest yet. */
export function checkPocketOptions(subject: string, options: PocketOptions): Policy {
  const policy = policyOptions(subject, options, RULES);
  checkOptions(`${subject}, in "build"`, options.build ?? {}, BUILD_RULES, 'invalid_definition');
  try {
    tool({ name: 'pocketTool', description: '', input: {}, execute: () => '', ...(policy as object) });
  } catch (error) {
    throw mistake(subject, messageOf(error).replace(/\.$/, ''));
  }
  const fault = typeof options.sandbox === 'object' && findSandboxFault(options.sandbox);
  if (fault) throw mistake(`${subject}, in "sandbox"`, fault);
  if (options.sandbox === 'none' && options.network === false) {
    throw mistake(subject, 'only a sandbox can take the network away. Remove "network" or "sandbox"');
  }
  return policy;
}

export function findMounts(subject: string, { mounts = [] }: PocketResources = {}): string[] {
  const paths = mounts.map((path) => resolve(path));
  const missing = paths.find((path) => !existsSync(path));
  if (missing) throw mistake(subject, `"mounts" names ${missing}, which does not exist. Correct the path`);
  return paths;
}
