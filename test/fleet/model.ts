/** The mock provider's replies. What this throws, the mock notes as a rejection. */
import { READ_RESULT } from '../../src/tools/stored-results.js';
import type { MockAnswer, MockRequest, Respond } from '../support/providers/index.js';
import { ADDED, answerOf, DUMP_LENGTH, inputOf, type Plan, REMOVED } from './plan.js';

export const TAIL_LENGTH = 200;

export function respondTo(plans: Map<string, Plan>): Respond {
  const firstOffers = new Map<string, string>();
  return (request) => {
    const { input, body, step } = request;
    const plan = plans.get(input.slice(0, input.indexOf('\n')));
    if (!plan || input !== inputOf(plan)) throw new Error(`An input was changed: ${input.slice(0, 40)}`);

    const offered = body.tools.map((tool) => tool.name ?? tool.function.name);
    if (!firstOffers.has(plan.id)) firstOffers.set(plan.id, offered.join());
    if (firstOffers.get(plan.id) !== offered.join()) throw new Error(`The tools of ${plan.id} changed in mid-turn.`);
    // The mock checks that thinking comes back with its signature, whichever worker sends it.
    return { thinking: `Thinking about step ${step}.`, ...replyTo(request, plan, offered) };
  };
}

function replyTo({ step, results }: MockRequest, plan: Plan, offered: string[]): MockAnswer {
  const call = (name: string, label: string, isSensitive = false) => ({
    name,
    input: { label: `${plan.id}/${label}`, isSensitive },
  });
  switch (step) {
    case 0:
      return { calls: [call('dump', 'dump')] };
    case 1:
      return { calls: [call('post', 'first-post'), call('pay', 'pay')] };
    case 2:
      return { calls: [call(offered.includes(ADDED) ? ADDED : REMOVED, 'send', plan.kind === 'unapproved')] };
    case 3: {
      const read = { id: /"id":"(\w+)"/.exec(results[0].slice(-250))[1], offset: DUMP_LENGTH - TAIL_LENGTH };
      // The two posts want the user's token at once, which may be due for its single-use refresh.
      return { calls: [{ name: READ_RESULT, input: read }, call('post', 'second-post'), call('post', 'third-post')] };
    }
    default:
      return { text: answerOf(plan) };
  }
}
