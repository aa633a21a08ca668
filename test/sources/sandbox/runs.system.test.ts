import { describe, expect } from 'vitest';
import { calling, contentsOf, pausesOf, test, testAgent } from '../../support/harness.js';
import { allow, get, noBubblewrap, program, serverOf } from './support.js';

describe.skipIf(noBubblewrap)('a sandboxed program', () => {
  test('waits for approval, and is not run again after a non-zero exit', async ({ bench }) => {
    const { url, requests } = await serverOf();
    const options = { name: 'pay', approval: true, network: true, allow, attempts: 3 };
    const tools = [program({ run: `${get(url)}; echo declined >&2; exit 2` }, options)];
    const run = await bench.start({ tools, script: [calling('pay'), '.'] });
    const [pause] = await pausesOf(run);
    expect([pause.kind, requests.length]).toEqual(['approval', 0]);
    await run.approve(pause.id);
    expect(await contentsOf(run)).toEqual([
      'The program exited with code 2. It may have taken effect. The end of its stderr:\ndeclined',
    ]);
    expect(requests).toHaveLength(1);
  });

  test('that has the network and is killed leaves a person to say what happened', async ({ bench }) => {
    const tools = [program({ run: `sh -c 'kill -KILL $$'` }, { network: true })];
    const run = await bench.start({ tools, script: [calling('program'), '.'] });
    expect(await pausesOf(run)).toMatchObject([
      { kind: 'unknown_outcome', reason: expect.stringContaining('SIGKILL') },
    ]);
  });

  test('that may be repeated has the same idempotency key after a timeout', async ({ bench }) => {
    const { url, requests } = await serverOf(() => (requests.length === 1 ? new Promise(() => {}) : 'paid'));
    const tools = [
      program({ run: get(`${url}/$PAWL_IDEMPOTENCY_KEY`) }, { network: true, allow, attempts: 9, timeoutMs: 1_500 }),
    ];
    expect(await contentsOf(await bench.start({ tools, script: [calling('program'), '.'] }))).toEqual(['paid']);
    expect([requests[0].url, requests[1].url]).toEqual([expect.stringMatching(/^\/[\da-f-]{36}$/), requests[0].url]);
  });

  test('that cannot be built stops the worker from starting', async ({ bench }) => {
    const tools = [program({ build: 'echo broken; false', run: 'true' })];
    await expect(bench.host(testAgent({ tools, script: ['.'] }))).rejects.toThrow('build exited with code 1:\nbroken');
  });
});
