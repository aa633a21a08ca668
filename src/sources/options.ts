import type { JsonSchema } from '../core/schema-types.js';
import { anything, checkOptions, type Rule } from '../options/rules.js';
import { TOOL_RULES, type ToolOptions } from '../tools/options.js';

/** These make a built-in tool what it is. */
const FIXED_KEYS = ['input', 'execute', 'state'] as const;

type PolicyKey = Exclude<keyof typeof TOOL_RULES, (typeof FIXED_KEYS)[number]>;

const POLICY_KEYS = Object.keys(TOOL_RULES).filter(
  (key): key is PolicyKey => !FIXED_KEYS.some((fixed) => fixed === key),
);

/** What every built-in tool accepts. Each option means what it does in `tool()`. */
export type BuiltInOptions<Input = unknown, Deps = unknown, Context = unknown, Result = unknown> = Partial<
  Pick<ToolOptions<JsonSchema<Input>, Deps, Context, unknown, Result>, PolicyKey>
>;

/**
 * Refuses an option that is neither the tool's own, as given by `rules`, nor a policy option. Returns the policy
 * options that are set, to spread over the defaults in a call to `tool()`, which checks their values.
 */
export function policyOptions<Input, Deps, Context, Result>(
  subject: string,
  options: BuiltInOptions<Input, Deps, Context, Result>,
  rules: Record<string, Rule> = {},
): BuiltInOptions<Input, Deps, Context, Result> {
  const policyRules = Object.fromEntries(POLICY_KEYS.map((key) => [key, anything]));
  checkOptions(subject, options, { ...rules, ...policyRules }, 'invalid_definition');
  return Object.fromEntries(POLICY_KEYS.flatMap((key) => (options[key] === undefined ? [] : [[key, options[key]]])));
}
