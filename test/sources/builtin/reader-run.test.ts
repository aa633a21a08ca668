import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { reader } from '../../../src/sources/builtin/reader/reader.js';
import { lines, pdf } from '../../support/documents.js';
import { calling, pausesOf, resultsOf, test, testAgent } from '../../support/harness.js';

test('read works on a worker that never saw the open', async ({ bench }) => {
  function script({ step, messages }) {
    if (step === 1) return calling(['reader', { action: 'open', path: 'a.pdf', length: 12 }]);
    const { doc_id, next_offset, text } = JSON.parse(messages.at(-1).content);
    return step === 2 ? calling(['reader', { action: 'read', doc_id, offset: next_offset }]) : text;
  }
  async function hostWithOwnCopy() {
    const root = await bench.tempDir();
    await writeFile(join(root, 'a.pdf'), pdf([lines('One'), lines('Two')]));
    return bench.host(testAgent({ script, tools: [reader({ root, approval: ({ action }) => action === 'read' })] }));
  }

  const first = await hostWithOwnCopy();
  const run = await bench.pawl.start('tester', { input: 'Go.' });
  const [pause] = await pausesOf(run);
  await first.shutdown();
  await hostWithOwnCopy();
  await run.approve(pause.id);

  expect(await run.result()).toMatchObject({ status: 'completed', text: '\n\n[Page 2]\nTwo' });
  expect(JSON.parse((await resultsOf(run))[0].content)).toMatchObject({ length: 26, text: '[Page 1]\nOne' });
});
