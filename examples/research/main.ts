/** `npm run example:research`: a lead hands questions to researchers, who search by MCP and read what they find. */
import { connect } from 'pawl/client';
import { startWorker } from 'pawl/worker';
import { demo } from '../shared/demo.js';
import { follow, print } from '../shared/terminal.js';
import { lead } from './agents.js';

await demo('research', async (temporal) => {
  // A worker that hosts an agent hosts its sub-agents too.
  const worker = await startWorker({ ...temporal, agents: [lead] });
  const pawl = await connect(temporal);

  const run = await pawl.start(lead, { input: 'Why did checkout go down in March, and what did that cost?' });
  await follow(run);
  const { status } = await run.result();

  // Each sub-agent has a run of its own, which can be read like any other.
  for await (const event of run.events()) {
    if (event.type !== 'tool_started' || !event.runId) continue;
    const { summary } = await pawl.get(event.runId).result();
    print(`For "${event.input.input}", a researcher called ${Object.keys(summary.toolCalls).join(' and ')}.`);
  }

  await pawl.close();
  await worker.shutdown();
  return status === 'completed';
});
