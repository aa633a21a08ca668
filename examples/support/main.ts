/** `npm run example:support`: a small refund goes through, and a large one waits for a person. */
import { connect } from 'pawl/client';
import { startWorker } from 'pawl/worker';
import { demo } from '../shared/demo.js';
import { follow } from '../shared/terminal.js';
import { support } from './agent.js';
import { Billing } from './billing.js';

await demo('support', async (temporal) => {
  const billing = new Billing();
  const worker = await startWorker({ ...temporal, agents: [support], deps: { billing } });
  const pawl = await connect(temporal);

  const run = await pawl.start(support, {
    input: 'My milk jug and my espresso machine both arrived broken. Please refund them.',
    context: { account: 'acct-9' },
  });
  await follow(run);
  const { status } = await run.result();
  for (const { orderId, cents } of billing.refunds.values()) console.log(`Billing paid ${cents} cents on ${orderId}.`);

  await pawl.close();
  await worker.shutdown();
  return status === 'completed';
});
