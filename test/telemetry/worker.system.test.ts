import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import { userProject } from '../programs/project.js';
import { eventually } from '../support/eventually.js';
import { type Bench, pausesOf, test } from '../support/harness.js';
import { freePort } from '../support/ports.js';

const installed = (name: string) => `createRequire(${JSON.stringify(resolve('package.json'))})('${name}')`;

/** With no cache, the workflow is replayed at every step. The batch waits for longer than any test. */
const config = (bench: Bench, collector: string) => `
import { createRequire } from 'node:module';
import { tool } from 'pawl';
const { BatchSpanProcessor, NodeTracerProvider } = ${installed('@opentelemetry/sdk-trace-node')};
const { OTLPTraceExporter } = ${installed('@opentelemetry/exporter-trace-otlp-http')};
const { log } = ${installed('@temporalio/activity')};
const batches = new BatchSpanProcessor(new OTLPTraceExporter({ url: '${collector}' }), { scheduledDelayMillis: 1e6 });
new NodeTracerProvider({ spanProcessors: [batches] }).register();

const make = (name, options) => tool({ name, description: name, input: { type: 'object' }, ...options });
const tools = [
  make('pay', { approval: true, execute: () => (log.info('Paying'), 'PRIVATE result') }),
  make('crash', { attempts: 1, execute: ({ about }) => { throw new RangeError(about + '\\n    at ' + about + ':1:1'); } }),
];
const calls = ['pay', 'crash', 'made_up'].map((name) => ({ name, input: { about: 'PRIVATE argument' } }));
const usage = { inputTokens: 100, outputTokens: 10, cacheReadTokens: 40 };
const model = scriptedModel([{ calls, usage }, { text: 'PRIVATE answer', usage }], { prices: { input: 10, output: 100 } });
// No other worker will come, so a run of an unknown agent fails at once, and is not handed out fifty times.
const execute = (input, next) => next({ ...input, args: [{ ...input.args[0], isLastHandout: true }] });
export default {
  agents: [agent({ name: 'payer', model, tools })],
  temporal: { maxCachedWorkflows: 0, interceptors: { activity: [() => ({ inbound: { execute } })] } },
  ...${JSON.stringify(bench.settings)},
};`;

async function collect({ cleanups }: Bench) {
  const spans = [];
  const server = createServer(async (request, response) => {
    const { resourceSpans } = (await json(request)) as { resourceSpans };
    spans.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)));
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanups.push(() => server.close());
  return { spans, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1/traces` };
}

/** Pawl's samples, without buckets, sums and the labels that the SDK adds. */
function samplesIn(page: string): string[] {
  return [...page.matchAll(/^(pawl_\w+)(?<!_bucket|_sum)\{(.*)\} (\S+)$/gm)]
    .map(([, name, labels, value]) => {
      const own = [...labels.matchAll(/\b(?:agent|kind|model|outcome|status|tool|type)="[^"]*"/g)].flat();
      return [name, ...own.sort(), value].join(' ').replaceAll('"', '');
    })
    .sort();
}

test('pawl worker serves metrics and health, logs JSON with ids, and sends its last spans as it stops', async ({
  bench,
}) => {
  const [collector, metrics] = [await collect(bench), `127.0.0.1:${await freePort()}`];
  const pawlCli = await userProject(bench, 'module', config(bench, collector.url));
  const worker = pawlCli('worker', '--metrics', metrics, '--health', '127.0.0.1:0', '--log-level', 'debug');
  const [, healthUrl] = await worker.printed(/health checks are at (\S+)\."/);
  await eventually(async () => (await fetch(`${healthUrl}/readyz`)).status).toBe(200);

  const run = await bench.pawl.start('payer', { input: 'PRIVATE request' });
  const unprepared = await bench.pawl.start('greeter', { input: 'Hi.' });
  const [pause] = await pausesOf(run);
  await run.approve(pause.id);
  for (const each of [run, unprepared])
    await eventually(async () => (await bench.describe(each)).closeTime).toBeDefined();

  const page = await (await fetch(`http://${metrics}/metrics`)).text();
  expect(samplesIn(page)).toEqual([
    'pawl_cost_microusd_total agent=payer model=scripted 4000',
    'pawl_model_duration_ms_count agent=payer model=scripted outcome=ok 2',
    'pawl_pause_duration_ms_count agent=payer kind=approval outcome=approved 1',
    'pawl_pauses_total agent=payer kind=approval 1',
    'pawl_tokens_total agent=payer model=scripted type=cache_read 80',
    'pawl_tokens_total agent=payer model=scripted type=cache_write 0',
    'pawl_tokens_total agent=payer model=scripted type=input 120',
    'pawl_tokens_total agent=payer model=scripted type=output 20',
    'pawl_tool_calls_total agent=payer outcome=error tool=crash 1',
    'pawl_tool_calls_total agent=payer outcome=invalid tool=(invalid) 1',
    'pawl_tool_calls_total agent=payer outcome=ok tool=pay 1',
    'pawl_tool_duration_ms_count agent=payer outcome=failed tool=crash 1',
    'pawl_tool_duration_ms_count agent=payer outcome=ok tool=pay 1',
    'pawl_turn_duration_ms_count agent=(unprepared) status=failed 1',
    'pawl_turn_duration_ms_count agent=payer status=completed 1',
    'pawl_turns_total agent=(unprepared) status=failed 1',
    'pawl_turns_total agent=payer status=completed 1',
  ]);
  expect(page).toMatch(/^pawl_pause_duration_ms_bucket\{.*le="86400000"/m);
  expect(page).not.toContain(run.id);
  expect(collector.spans).toEqual([]);

  const { code, output } = await worker.end('SIGTERM');

  expect(code).toBe(0);
  const roots = collector.spans.filter(({ name }) => name === 'invoke_agent payer');
  expect(roots.map(({ parentSpanId }) => parentSpanId)).toEqual([undefined]);
  const [{ traceId, spanId }] = roots;
  expect(collector.spans.filter((span) => span.traceId === traceId && span.parentSpanId === spanId)).toHaveLength(5);

  expect(output).not.toMatch(/PRIVATE|taskToken|There is no agent/);
  const lines = output.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
  expect(lines).toContainEqual(
    expect.objectContaining({ message: 'Turn ended', workflowId: unprepared.id, errorCode: 'unknown_agent' }),
  );
  const logged = (message) => lines.filter((line) => line.message === message && line.workflowId === run.id);
  const call = { agent: 'payer', traceId, tool: 'pay', callId: pause.callId };
  expect(logged('Paused')).toMatchObject([{ ...call, level: 'INFO', kind: 'approval' }]);
  expect(logged('Pause answered')).toMatchObject([{ ...call, outcome: 'approved' }]);
  expect(logged('Paying')).toMatchObject([call]);
  expect(logged('Attempt failed')).toMatchObject([{ level: 'WARN', tool: 'crash', errorType: 'RangeError' }]);
  expect(logged('Activity failed')[0].error.stack[0]).toContain('pawl.config.ts');
  expect(logged('Turn ended')).toMatchObject([{ traceId, status: 'completed', steps: 2, costUsd: 0.004 }]);
});

test('pawl worker says why it cannot serve metrics', async ({ bench }) => {
  const taken = new URL((await collect(bench)).url).host;
  const plain = await userProject(bench, 'module', 'export default { agents: [greeter] };');
  const ownRuntime = await userProject(
    bench,
    'module',
    `import { createRequire } from 'node:module';
    ${installed('@temporalio/worker')}.Runtime.install({});
    export default { agents: [greeter] };`,
  );
  const tries = [plain, plain, ownRuntime].map(
    (cli, n) => cli('worker', '--address', bench.settings.address, '--metrics', n ? taken : '9464').exited,
  );

  expect(await Promise.all(tries)).toMatchObject([
    { code: 2, output: expect.stringContaining('must be an IP address and a port') },
    { code: 1, output: expect.stringMatching(/Cannot serve metrics.*Choose another port/s) },
    { code: 2, output: expect.stringContaining('The config has set up Temporal’s Runtime') },
  ]);
});
