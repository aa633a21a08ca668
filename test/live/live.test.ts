import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import which from 'which';
import { z } from 'zod';
import { anthropic, modelFromEnv, openai } from '../../src/index.js';
import { eventually } from '../support/eventually.js';
import { resultsOf, spyTool, test } from '../support/harness.js';
import { freePort } from '../support/ports.js';
import { launch } from '../support/processes.js';

async function completesWithATool(bench, model) {
  const input = z.object({ city: z.enum(['Oslo']) });
  const weather = spyTool('weather', { description: 'Give the weather in a city.', input, execute: () => 'Snow.' });
  const instructions = 'Call the weather tool once, and then report its result.';
  const run = await bench.start(
    { model, instructions, tools: [weather], limits: { steps: 4 } },
    { input: 'Use a tool.' },
  );

  const result = await run.result();

  expect(result).toMatchObject({ status: 'completed', text: expect.stringMatching(/\S/) });
  expect((await resultsOf(run))[0]).toMatchObject({ name: 'weather', content: 'Snow.', isError: false });
  expect(result.summary.usage.outputTokens).toBeGreaterThan(0);
}

const named = modelFromEnv();

if (named) {
  test(`${named.name} completes a run with a tool call`, ({ bench }) => completesWithATool(bench, named));
} else {
  describe('llama.cpp’s server', () => {
    let url: string;
    let server: ReturnType<typeof launch>;

    beforeAll(async () => {
      const port = await freePort();
      const file = join(testData(), 'tiny-model/tiny.gguf');
      const flags = ['--jinja', '-t', '1', '-np', '1', '-c', '16384', '--temp', '0', '-n', '300'];
      server = launch(await findLlamaServer(), ['-m', file, '--host', '127.0.0.1', '--port', `${port}`, ...flags]);
      url = `http://127.0.0.1:${port}`;
      await eventually(async () => (await fetch(`${url}/health`)).status).toBe(200);
    }, 20 * 60_000);
    afterAll(() => server?.end());

    test.for([
      ['Responses', () => openai({ model: 'tiny', baseURL: `${url}/v1`, api: 'responses' })],
      ['Chat Completions', () => openai({ model: 'tiny', baseURL: `${url}/v1`, api: 'chat' })],
      ['Messages', () => anthropic({ model: 'tiny', baseURL: url })],
    ])('completes a run with a tool call on %s', ([, model], { bench }) => completesWithATool(bench, model()));
  });
}

function testData() {
  const folder = process.env.PAWL_TEST_DATA ?? '../shared/data';
  if (existsSync(join(folder, 'tiny-model/tiny.gguf'))) return folder;
  throw new Error('Name a provider in the environment, or set PAWL_TEST_DATA to a folder with tiny-model/tiny.gguf.');
}

async function findLlamaServer() {
  const prefix = join(envPaths('pawl', { suffix: '' }).cache, 'llama.cpp');
  const installed = join(prefix, 'bin/llama-server');
  const found = [process.env.PAWL_TEST_LLAMA_SERVER ?? 'llama-server', installed]
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean);
  if (found) return found;
  if (!which.sync('micromamba', { nothrow: true }))
    throw new Error('Put llama-server, or micromamba to install it, on the PATH.');
  console.log(`Installing llama.cpp from conda-forge in ${prefix}. It takes about 1 GB.`);
  execFileSync('micromamba', [
    'create',
    '-qy',
    '-p',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    'llama.cpp=*=cpu*',
  ]);
  return installed;
}
