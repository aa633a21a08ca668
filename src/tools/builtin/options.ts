import { anything, checkOptions, type Rule } from '../../core/options.js';
import type { ToolOptions } from '../options.js';
import type { JsonSchema } from '../schema/schema.js';

const POLICY_KEYS = ['name', 'description', 'approval', 'timeoutMs', 'attempts', 'taskQueue'] as const;

/** What every built-in tool accepts. Each option means what it does in `tool()`. */
export type BuiltInOptions<Input = unknown, Deps = unknown, Context = unknown> = Partial<
  Pick<ToolOptions<JsonSchema<Input>, Deps, Context>, (typeof POLICY_KEYS)[number]>
>;

/**
 * Refuses an option that is neither the tool's own, as given by `rules`, nor a policy option. Returns the policy
 * options that are set, to spread over the defaults in a call to `tool()`, which checks their values.
 */
export function policyOptions<Input, Deps, Context>(
  subject: string,
  options: BuiltInOptions<Input, Deps, Context>,
  rules: Record<string, Rule> = {},
): BuiltInOptions<Input, Deps, Context> {
  const policyRules = Object.fromEntries(POLICY_KEYS.map((key) => [key, anything]));
  checkOptions(subject, options, { ...rules, ...policyRules }, 'invalid_definition');
  return Object.fromEntries(POLICY_KEYS.flatMap((key) => (options[key] === undefined ? [] : [[key, options[key]]])));
}
