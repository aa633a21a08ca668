/** The metrics that activities record, on the SDK's meter. Those that must count once are the workflow's. */
import { metricMeter } from '@temporalio/activity';
import type { MetricTags } from '@temporalio/common';
import type { Usage } from '../core/usage.js';

const DURATIONS = {
  pawl_model_duration_ms: 'Requests to a model',
  pawl_tool_duration_ms: 'Attempts at a tool call',
  pawl_pause_duration_ms: 'From a pause to its answer',
};

export function recordDuration(name: keyof typeof DURATIONS, durationMs: number, labels: MetricTags): void {
  metricMeter.createHistogram(name, 'int', 'ms', DURATIONS[name]).record(whole(durationMs), labels);
}

/** The four types of token do not overlap, so they can be summed. */
export function countUsage(usage: Usage, labels: MetricTags): void {
  const { inputTokens, outputTokens: output, cacheReadTokens: read, cacheWriteTokens: written, costUsd } = usage;
  const byType = { input: inputTokens - read - written, output, cache_read: read, cache_write: written };
  const tokens = metricMeter.createCounter('pawl_tokens', undefined, 'Tokens used');
  for (const [type, count] of Object.entries(byType)) tokens.add(whole(count), { ...labels, type });
  if (costUsd === undefined) return;
  // The SDK's counters hold only whole numbers.
  const cost = metricMeter.createCounter('pawl_cost_microusd', undefined, 'Cost, in millionths of a US dollar');
  cost.add(whole(costUsd * 1e6), labels);
}

function whole(value: number): number {
  return Math.max(0, Math.round(value));
}
