/** Compiled, never run: what the public types must accept and refuse, with no casts. */
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import {
  type Agent,
  type AgentOptions,
  agent,
  calculator,
  define,
  isCallTo,
  type Json,
  type JsonObject,
  jsonSchema,
  type ModelErrorCode,
  mcpTools,
  type RunErrorCode,
  type Tool,
  type ToolCall,
  type ToolContext,
  tool,
} from 'pawl';
import { connect } from 'pawl/client';
import { startWorker } from 'pawl/worker';
import { runAgent } from 'pawl/workflow';
import * as v from 'valibot';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const billing = define<{ deps: { billing: number }; context: { account: string } }>();
const refund = billing.tool({
  name: 'refund',
  description: '',
  input: z.object({ cents: z.string().transform(Number), note: z.string().default('') }),
  approval: { when: ({ cents }) => cents > 1, authorize: ({ input }, { context }) => input.note + context.account },
  execute(input, { deps, context }) {
    expectTypeOf(input).toEqualTypeOf<{ cents: number; note: string }>();
    expectTypeOf([deps.billing, context.account] as const).toEqualTypeOf<readonly [number, string]>();
  },
});
const plain = tool({
  name: 'plain',
  description: '',
  input: jsonSchema<{ n: number }>({ type: 'object' }),
  execute: (input) => expectTypeOf(input).toEqualTypeOf<{ n: number }>(),
});
const untyped = tool({
  name: 'untyped',
  description: '',
  input: { type: 'object' },
  execute: (input, ctx: ToolContext<{ mail: string }>) => {
    expectTypeOf(input.anything).not.toBeAny();
    return ctx.deps.mail;
  },
});

const counter = billing.tool({
  name: 'counter',
  description: '',
  input: z.object({ by: z.number() }),
  state: { total: 0 },
  approval: ({ by }, { state }) => state.total + by > 9,
  execute: async ({ by }, { state }) => ({ total: state.total + by }),
  postprocess: (result) => expectTypeOf(result).toEqualTypeOf<{ total: number }>(),
});
billing.agent({ name: 'sources', tools: [[counter, refund], plain] });

const support = billing.agent({
  name: 'support',
  tools: [refund, plain],
  context: z.object({ account: z.string(), tier: z.string().default('basic') }),
  beforeTool: (_, { context }) => context.tier,
  onEvent: { paused: ({ pause }, { deps }) => pause.tool + deps.billing },
});
const schemaless = billing.agent({ name: 'schemaless', tools: [refund] });
const mailer = agent({ name: 'mailer', tools: [plain, untyped] });
// @ts-expect-error The tool needs other deps.
billing.agent({ name: 'wrong', tools: [untyped] });
// @ts-expect-error The schema does not give the context that the tools need.
billing.agent({ name: 'wrong', tools: [refund], context: z.object({ account: z.number() }) });

await startWorker({ agents: [support, schemaless, mailer], deps: { billing: 1, mail: '' } });
await startWorker({ agents: [agent({ name: 'bare', tools: [plain] })] });
// @ts-expect-error One agent's deps are missing.
await startWorker({ agents: [support, mailer], deps: { billing: 1 } });
// @ts-expect-error All deps are missing.
await startWorker({ agents: [support] });

const pawl = await connect();
await pawl.start('support', { input: '', context: { anything: true } });
// @ts-expect-error The context does not fit the agent.
await pawl.start(support, { input: '', context: { account: 1 } });
const result = await (await pawl.start(support, { input: '', context: { account: '' } })).result();
const brought = { name: 'a', description: '', input: z.toJSONSchema(z.object({})) };
const run = await pawl.start('support', { input: '', tools: [brought], allowedTools: ['a'] as const });
for (const pause of await run.pending()) if (pause.kind === 'question') expectTypeOf(pause.input.question).toBeString();
if (result.status === 'failed') {
  expectTypeOf(result.error.code).toEqualTypeOf<RunErrorCode>();
  expectTypeOf<ModelErrorCode | 'terminated'>().toExtend<RunErrorCode>();
  // @ts-expect-error There is no such code.
  void (result.error.code === 'model_qouta');
}

const helper = agent({ name: 'helper', tools: [refund] });
export const delegating = agent({
  name: 'boss',
  tools: [helper.asTool({ approval: ({ input }) => input.length > 9 })],
});

const contract = {
  name: 'triage',
  context: z.object({ account: z.string() }),
  output: z.object({ due: z.string().transform((text) => new Date(text)), tags: z.array(z.string()).default([]) }),
};
type Triage = { due: Date; tags: string[] };
const triage = billing.agent({ ...contract, tools: [refund] });
await startWorker({ agents: [triage, support], deps: { billing: 1 } });
// @ts-expect-error The context does not fit the contract.
await pawl.start(contract, { input: '', context: { account: 1 } });
// @ts-expect-error It is missing.
await pawl.start(contract, { input: '' });
await pawl.start({ name: 'a', context: z.object({ tier: z.string().default('') }) }, { input: '' });
await pawl.start(mailer, { input: '' });
for (const triaged of [
  await (await pawl.start(contract, { input: '', context: { account: '' } })).result(),
  await (await pawl.start(triage, { input: '', context: { account: '' } })).result(),
  await (await pawl.session(contract, 'id').send('')).result(),
  await pawl.get('id', contract).result(),
  await runAgent(contract, { input: '', context: { account: '' } }),
]) {
  expectTypeOf(triaged.output).toEqualTypeOf<Triage | undefined>();
  if (triaged.status === 'completed') expectTypeOf(triaged.output).toEqualTypeOf<Triage>();
}
const counts = agent({ name: 'counts', output: jsonSchema<number[]>({ type: 'array' }) });
expectTypeOf((await pawl.get('id', counts).result()).output).toEqualTypeOf<number[] | undefined>();
expectTypeOf(result.output).toBeUnknown();

// Standard Schema
const fromValibot = toStandardJsonSchema(
  v.object({ cents: v.pipe(v.string(), v.transform(Number)), note: v.optional(v.string(), '') }),
);
const fromArkType = type({ cents: 'string.numeric.parse', note: 'string = ""' });
type Payment = { cents: number; note: string };
tool({ name: 'a', description: '', input: fromValibot, execute: (it) => expectTypeOf(it).toEqualTypeOf<Payment>() });
tool({ name: 'a', description: '', input: fromArkType, execute: (it) => expectTypeOf(it).toEqualTypeOf<Payment>() });
tool({ ...brought, execute: (it) => expectTypeOf(it).toEqualTypeOf<JsonObject>() });
const mixedLibraries = agent({
  name: 'libraries',
  context: fromArkType,
  output: fromValibot,
  beforeTool: (_, { context }) => void expectTypeOf(context).toEqualTypeOf<Payment>(),
});
const paid = await (await pawl.start(mixedLibraries, { input: '', context: { cents: '1' } })).result();
expectTypeOf(paid.output).toEqualTypeOf<Payment | undefined>();
// @ts-expect-error A caller gives what the schema takes, and not what it makes.
await pawl.start(mixedLibraries, { input: '', context: { cents: 1 } });

// beforeTool
const hoisted = [refund, counter];
billing.agent({
  name: 'narrowing',
  tools: [hoisted],
  beforeTool({ name, input }, { deps }) {
    expectTypeOf(deps.billing).toBeNumber();
    expectTypeOf(input.cents).toExtend<Json | undefined>();
    // @ts-expect-error The call may be to any tool, even one that the run brings.
    input.cents satisfies string;
    if (name === 'refund') {
      // The guard sees the arguments before the transform.
      expectTypeOf(input.cents).toBeString();
      input satisfies { cents: string };
    } else if (name === 'counter') expectTypeOf(input.by).toBeNumber();
    else if (name === 'brought_by_the_run') expectTypeOf(input.city).toExtend<Json | undefined>();
    // @ts-expect-error Nothing is known of the other tools.
    else input.by satisfies number;
  },
});
billing.agent({
  name: 'with a context',
  context: z.object({ account: z.string() }),
  tools: [refund, counter],
  beforeTool(call) {
    switch (call.name) {
      case 'counter':
        return call.input.by.toFixed();
      default:
        return call.id;
    }
  },
});
billing.agent({
  name: 'open',
  tools: [refund, calculator(), mcpTools({ mcpServers: {} })],
  beforeTool(call) {
    expectTypeOf(call).toEqualTypeOf<ToolCall>();
    if (isCallTo(call, refund)) expectTypeOf(call.input.cents).toBeString();
    else if (isCallTo(call, calculator())) expectTypeOf(call).toEqualTypeOf<ToolCall>();
    else if (call.name === 'search') expectTypeOf(call.input).toEqualTypeOf<JsonObject>();
  },
});

// Code that does not name the new types
hoisted.push(billing.tool({ name: 'later', description: '', input: z.object({}), execute() {} }), calculator());
const computed = ['a', 'b'].map((name) =>
  tool({ name, description: '', input: z.object({ id: z.string() }), execute() {} }),
);
const counting = { description: '', input: z.object({ n: z.number() }), execute() {} };
computed.push(tool({ ...counting, name: 'count' }), tool({ ...counting, name: String(1) }));
const prefixed = ['a'].map((id) => tool({ ...counting, name: `get_${id}` }));
prefixed.push(
  ...computed,
  tool({ name: 'get_one', description: '', input: z.object({ id: z.string() }), execute() {} }),
);
const annotated: Tool<{ billing: number }, { account: string }>[] = [refund, counter, plain];
const guard = ({ name }: ToolCall) => name;
const shared: AgentOptions<{ billing: number }, { account: string }> = { name: 'a', tools: hoisted, beforeTool: guard };
export const older: Agent<{ billing: number }, { account: string }>[] = [
  agent(shared),
  agent({ ...shared, tools: [refund] }),
  agent({ name: 'a', tools: annotated, beforeTool: ({ name, input }) => (name === 'b' ? String(input.c) : undefined) }),
  agent({ name: 'a', tools: [refund], beforeTool: guard }),
  agent({ name: 'a', tools: [], beforeTool: ({ input }) => String(input.city) }),
  agent<{ billing: number }, { account: string }>({ name: 'a', tools: [refund], beforeTool: ({ name }) => name }),
];
export function wrap<T>(input: z.ZodType<T>, run: (input: T) => string): Tool {
  return tool({ name: 'wrapped', description: '', input, execute: (parsed) => run(parsed) });
}
export function withTools<Deps>(tools: Tool<Deps>[], isOn: boolean): Agent<Deps> {
  return agent({ name: 'a', tools: isOn ? tools : undefined, beforeTool: ({ name, input }) => name + input.cents });
}
export function withOne<T extends Tool>(one: T): Agent {
  return agent({
    name: 'a',
    tools: [one, plain],
    beforeTool: (call) => guard(call) ?? call.name.trim() + call.input.n,
  });
}
billing.agent({
  name: 'inline',
  tools: [tool({ name: 'a', description: '', input: z.object({}), execute: (_, { deps }) => deps.billing })],
  beforeTool: (call) => (['a', 'b'].includes(call.name) ? guard(call) : undefined),
});
