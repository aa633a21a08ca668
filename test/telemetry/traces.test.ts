import { resolve } from 'node:path';
import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  ParentBasedSampler,
  SamplingDecision,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-node';
import { NativeConnection, Worker } from '@temporalio/worker';
import { AzureOpenAI } from 'openai';
import { describe, expect, vi } from 'vitest';
import { anthropic, openai, ToolError } from '../../src/index.js';
import { scriptedModel } from '../../src/testing/index.js';
import { PawlPlugin } from '../../src/worker/index.js';
import { eventually } from '../support/eventually.js';
import { calling, pausesOf, spyTool, test, testAgent } from '../support/harness.js';

const exporter = new InMemorySpanExporter();
const asked = new Set();
/** Like a ratio, it cannot be relied on to say yes twice. */
const root = {
  shouldSample(_context, _traceId, name, _kind, attributes) {
    const key = `${name} ${attributes['pawl.workflow.id']}`;
    const isDropped = name.includes('unsampled') || (name.includes('fickle') && asked.has(key));
    asked.add(key);
    return { decision: isDropped ? SamplingDecision.NOT_RECORD : SamplingDecision.RECORD_AND_SAMPLED };
  },
};
const faulty = {
  onStart() {},
  onEnd({ name }) {
    if (name === 'execute_tool jinxed') throw new Error('The processor is broken.');
  },
  async forceFlush() {},
  async shutdown() {},
};
new NodeTracerProvider({
  sampler: new ParentBasedSampler({ root }),
  spanProcessors: [new SimpleSpanProcessor(exporter), faulty],
}).register();

const toMs = ([seconds, nanos]) => seconds * 1e3 + nanos / 1e6;

/** Every span of each trace that the run has a span in, by start. */
function tracesOf(id: string) {
  const all = exporter.getFinishedSpans().toSorted((a, b) => toMs(a.startTime) - toMs(b.startTime));
  const own = all.filter(({ attributes }) => attributes['pawl.workflow.id'] === id);
  const traceIds = new Set(own.map((span) => span.spanContext().traceId));
  return [...traceIds].map((traceId) => all.filter((span) => span.spanContext().traceId === traceId));
}

/** Draws a trace as an outline. A span whose parent is missing fails the test. */
function outline(spans): string[] {
  const below = (parentId, indent) =>
    spans
      .filter((span) => span.parentSpanContext?.spanId === parentId)
      .flatMap((span) => [indent + span.name, ...below(span.spanContext().spanId, `${indent}  `)]);
  const lines = below(undefined, '');
  expect(lines).toHaveLength(spans.length);
  return lines;
}

async function closed(bench, run) {
  await eventually(async () => (await bench.describe(run)).status.name).toMatch(/COMPLETED|FAILED|CANCELLED/);
  return tracesOf(run.id);
}

const querying = () =>
  spyTool('look', { execute: () => trace.getTracer('own').startActiveSpan('query', (span) => span.end()) });
const named = (spans, name) => spans.filter((span) => span.name === name);

describe.concurrent('a turn is one trace', () => {
  test('through rollovers, a pause, and a change of workers that replay at every step', async ({ short }) => {
    const usage = { inputTokens: 100, outputTokens: 10, cacheReadTokens: 40 };
    const script = [...['look', 'look', 'look', 'pay'].map((name) => ({ ...calling(name), usage })), 'Done.'];
    const model = scriptedModel(script, { prices: { input: 10, output: 100 } });
    const fickle = testAgent({ name: 'fickle', model, tools: [querying(), spyTool('pay', { approval: true })] });
    const first = await short.host(fickle, { temporal: { maxCachedWorkflows: 0 } });
    const run = await short.pawl.start('fickle', { input: 'Go.' });
    const [pause] = await pausesOf(run);
    await first.shutdown();
    await run.approve(pause.id);
    await short.host(fickle, { temporal: { maxCachedWorkflows: 0 } });

    const [spans, ...others] = await closed(short, run);

    expect((await short.executions(run)).length).toBeGreaterThan(1);
    expect(others).toEqual([]);
    const look = ['  chat scripted', '  execute_tool look', '    query'];
    expect(outline(spans)).toEqual([
      'invoke_agent fickle',
      ...[look, look, look].flat(),
      ...['  chat scripted', '  pause approval', '  execute_tool pay', '  chat scripted'],
    ]);
    const [turn, chat] = spans;
    expect(toMs(turn.endTime)).toBeGreaterThanOrEqual(toMs(spans.at(-1).startTime));
    expect(turn.attributes).toMatchObject({
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': 'fickle',
      'pawl.turn.status': 'completed',
      'pawl.turn.input_tokens': 400,
      'pawl.turn.cost_usd': 0.008,
    });
    expect(chat.kind).toBe(SpanKind.CLIENT);
    expect(chat.attributes).toMatchObject({
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': 'scripted',
      'gen_ai.response.finish_reasons': ['tool_call'],
      'gen_ai.usage.input_tokens': 100,
      'gen_ai.usage.output_tokens': 10,
      'gen_ai.usage.cache_read.input_tokens': 40,
      'pawl.cost_usd': 0.002,
    });
    expect(named(spans, 'execute_tool pay')[0].attributes).toMatchObject({
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'pay',
      'gen_ai.tool.call.id': pause.callId,
    });
  });

  test('with its sub-agents, in a worker with the plugin', async ({ bench }) => {
    const helper = testAgent({ name: 'helper', tools: [querying()], script: [calling('look'), 'Found.'] });
    const lead = testAgent({ tools: [helper.asTool()], script: [calling(['helper', { input: 'Find.' }]), 'Done.'] });
    const connection = await NativeConnection.connect({ address: bench.settings.address });
    const worker = await Worker.create({
      connection,
      taskQueue: bench.settings.taskQueue,
      workflowBundle: { codePath: resolve('dist/workflow-bundle.js') },
      plugins: [new PawlPlugin({ agents: [lead] })],
    });
    const run = await bench.pawl.start('tester', { input: 'Go.' });

    const traces = await worker.runUntil(closed(bench, run)).finally(() => connection.close());

    expect(traces.map(outline)).toEqual([
      [
        'invoke_agent tester',
        '  chat scripted',
        '  execute_tool helper',
        '    invoke_agent helper',
        '      chat scripted',
        '      execute_tool look',
        '        query',
        '      chat scripted',
        '  chat scripted',
      ],
    ]);
  });

  test('and a conversation’s next turn is another, with its own hooks', async ({ bench }) => {
    const finished = ({ turn }) => trace.getTracer('own').startSpan(`told of ${turn}`).end();
    await bench.host(testAgent({ script: () => 'Hello.', onEvent: { finished } }));
    const session = bench.pawl.session('tester', bench.settings.taskQueue);
    await session.send('One.', { id: 'one' });
    await (await session.send('Two.', { id: 'two' })).result();
    await session.close();

    const traces = await closed(bench, { id: bench.settings.taskQueue });

    expect(traces.map(outline)).toEqual([
      ['invoke_agent tester', '  chat scripted', '  told of one'],
      ['invoke_agent tester', '  chat scripted', '  told of two'],
    ]);
    expect(traces[1][0].attributes).toMatchObject({
      'gen_ai.conversation.id': bench.settings.taskQueue,
      'pawl.turn.id': 'two',
    });
  });

  test('even if it is cancelled, or fails before it is prepared', async ({ bench }) => {
    const run = await bench.start({ tools: [spyTool('pay', { approval: true })], script: [calling('pay')] });
    const unprepared = await bench.pawl.start('tester', { input: 'Go.', limits: { costUsd: 1 } });
    await pausesOf(run);
    await run.cancel();

    const [[cancelled], [failed]] = [await closed(bench, run), await closed(bench, unprepared)];

    expect(outline(cancelled)).toEqual(['invoke_agent tester', '  chat scripted']);
    expect(cancelled[0].attributes['pawl.turn.status']).toBe('cancelled');
    expect(failed).toMatchObject([
      { status: { code: SpanStatusCode.ERROR }, attributes: { 'error.type': 'invalid_argument' } },
    ]);
  });

  test('whose requests name their provider, even if they fail', async ({ bench }) => {
    const { url } = await bench.provider(() => ({ status: 503 }));
    const aws = { awsAccessKey: 'fake', awsSecretKey: 'fake', awsRegion: 'eu-west-1' };
    const google = { projectId: 'fake', region: 'global', authClient: { getRequestHeaders: () => new Headers() } };
    const own = { model: 'm', attempts: 1 };
    const model = [
      anthropic({ ...own, baseURL: url, apiKey: '' }),
      anthropic({ ...own, client: new AnthropicBedrock({ baseURL: url, ...aws }) }),
      anthropic({ ...own, client: new AnthropicVertex({ baseURL: url, ...google }) }),
      openai({ ...own, baseURL: url, apiKey: '' }),
      openai({ ...own, client: new AzureOpenAI({ endpoint: url, apiKey: 'fake', apiVersion: '1' }) }),
    ];

    const [spans] = await closed(bench, await bench.start({ model }));

    const providers = named(spans, 'chat m').map(({ attributes }) => attributes['gen_ai.provider.name']);
    expect(providers).toEqual(['anthropic', 'aws.bedrock', 'gcp.vertex_ai', 'openai', 'azure.ai.openai']);
  });

  test('or none at all, if the sampler says so', async ({ bench }) => {
    const recording = [];
    const execute = () => recording.push(trace.getTracer('own').startSpan('query').isRecording());
    const tools = [spyTool('look', { execute })];
    await bench.host(testAgent({ name: 'unsampled', tools, script: [calling('look'), 'Done.'] }));
    const run = await bench.pawl.start('unsampled', { input: 'Go.' });

    expect(await closed(bench, run)).toEqual([]);
    expect(recording).toEqual([false]);
    expect(await bench.activities(run)).not.toContain('pawl.endTrace');
  });

  test('and a span processor that throws does not make a tool run again', async ({ bench }) => {
    const jinxed = spyTool('jinxed');
    const run = await bench.start({ tools: [jinxed], script: [calling('jinxed'), 'Done.'] });

    expect((await run.result()).summary.toolErrors).toEqual({});
    expect(jinxed.runs).toHaveLength(1);
  });
});

describe('content', () => {
  async function talk(bench) {
    // Anthropic's SDK makes spans of its own, and this asks it to put content in them.
    vi.stubEnv('ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE', 'content');
    bench.cleanups.push(() => vi.unstubAllEnvs());
    exporter.reset();
    const calls = ['look', 'refuse', 'crash'].map((name) => ({ name, input: { about: 'PRIVATE argument' } }));
    const provider = await bench.provider(({ step }) => (step ? { text: 'PRIVATE answer' } : { calls }));
    const run = await bench.start(
      {
        model: anthropic({ model: 'claude', baseURL: provider.url, apiKey: 'sk-0123456789' }),
        instructions: 'PRIVATE instructions',
        tools: [
          spyTool('look', { execute: () => 'PRIVATE result' }),
          spyTool('refuse', { execute: () => Promise.reject(new ToolError('PRIVATE refusal')) }),
          spyTool('crash', { attempts: 1, execute: () => Promise.reject(new RangeError('PRIVATE crash')) }),
        ],
      },
      { input: 'PRIVATE request', user: 'PRIVATE user' },
    );
    await closed(bench, run);
    const spans = exporter.getFinishedSpans();
    expect(new Set(spans.map((span) => span.instrumentationScope.name))).toEqual(new Set(['pawl']));
    return { spans, text: JSON.stringify(spans.map((span) => [span.name, span.attributes, span.events, span.status])) };
  }

  test('is in no span by default, not even in an error or by a provider’s SDK', async ({ bench }) => {
    const { spans, text } = await talk(bench);

    expect(text).not.toContain('PRIVATE');
    expect(named(spans, 'execute_tool refuse')[0].attributes['error.type']).toBe('tool_error');
    expect(named(spans, 'execute_tool crash')).toMatchObject([
      { status: { code: SpanStatusCode.ERROR }, attributes: { 'error.type': 'RangeError' } },
    ]);
  });

  test('is recorded in the conventions’ shapes for those who opt in', async ({ bench }) => {
    vi.stubEnv('OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT', 'SPAN_ONLY');
    const { spans, text } = await talk(bench);

    const read = (name) => JSON.parse(named(spans, 'chat claude')[1].attributes[`gen_ai.${name}`] as string);
    const said = (content) => [{ type: 'text', content }];
    const [request, reply, result] = read('input.messages');
    const { id } = reply.parts[0];
    expect(read('system_instructions')).toEqual(said('PRIVATE instructions'));
    expect(request).toEqual({ role: 'user', parts: said('PRIVATE request') });
    expect(reply.parts[0]).toEqual({ type: 'tool_call', id, name: 'look', arguments: { about: 'PRIVATE argument' } });
    expect(result).toEqual({ role: 'tool', parts: [{ type: 'tool_call_response', id, response: 'PRIVATE result' }] });
    expect(read('output.messages')).toEqual([
      { role: 'assistant', parts: said('PRIVATE answer'), finish_reason: 'stop' },
    ]);
    expect(named(spans, 'execute_tool look')[0].attributes).toMatchObject({
      'gen_ai.tool.call.id': id,
      'gen_ai.tool.call.arguments': '{"about":"PRIVATE argument"}',
      'gen_ai.tool.call.result': 'PRIVATE result',
    });
    expect(named(spans, 'execute_tool crash')[0].status.message).toBe('PRIVATE crash');
    expect(text).not.toContain('sk-0123456789');
  });

  test('of a long conversation is its newest messages', async ({ bench }) => {
    vi.stubEnv('OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT', 'true');
    bench.cleanups.push(() => vi.unstubAllEnvs());
    const input = [...'abcdefgh'].map((letter) => ({ role: 'user', content: letter.repeat(20_000) }));

    const [[, chat]] = await closed(bench, await bench.start({ script: ['Done.'] }, { input }));

    const recorded = chat.attributes['gen_ai.input.messages'] as string;
    expect(recorded.length).toBeLessThan(64_100);
    expect(JSON.parse(recorded).at(-1).parts[0].content).toMatch(/^h+\n\[Cut/);
  });
});
