/** Prism reads each document for itself, and judges the requests that the tools make. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sample } from '@stoplight/json-schema-sampler';
import { getHttpOperationsFromSpec } from '@stoplight/prism-http';
import { createServer } from '@stoplight/prism-http-server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { lacks } from '../../support/needs.js';
import { attempt, toolsOf } from './support.js';

const data = process.env.PAWL_TEST_DATA;
const missing = lacks(data, 'Set PAWL_TEST_DATA to a folder that holds the four API documents in openapi/.');

const { signal } = new AbortController();

/** `bad` holds calls that break the document's rules, and `guarded` is an operation that needs a credential. */
const DOCUMENTS = {
  'petstore-3.0.yaml': {
    count: 19,
    credentials: { api_key: 'secret', petstore_auth: 'secret' },
    guarded: 'getInventory',
    bad: { getPetById: { petId: 'x' }, addPet: { body: { name: 1 } } },
  },
  // Its ninth id, publishNewEvent, is a webhook: a request that the API makes, so it is no tool.
  'museum-3.1.yaml': {
    count: 8,
    credentials: { MuseumPlaceholderAuth: { username: 'ann', password: 'secret' } },
    guarded: 'getMuseumHours',
    bad: { getMuseumHours: { limit: 31 }, buyMuseumTickets: { body: {} } },
  },
  'qdrant-3.0.json': {
    count: 47,
    bad: {
      upsert_points: { collection_name: 'a', body: {} },
      search_points: { collection_name: 'a', body: { vector: [1], limit: 1, filter: { must: [{ must: 1 }] } } },
    },
  },
  'ory-keto-2.0.json': { count: 15, bad: { expandPermissions: { namespace: 'a' } } },
};

/** A number is no wrong body for these. Three take a file or text, and the schema of upsert_points has no `type`. */
const ANY_BODY = ['upsert_points', 'uploadFile', 'recover_from_uploaded_snapshot', 'checkOplSyntax'];

/** Prism cannot compile `nullable` with no `type`, and then accepts any body. Only its own copy is changed. */
function withoutBareNullable(_key, value) {
  if (value?.nullable !== true || value.type) return value;
  const { nullable: _, ...rest } = value;
  return Object.keys(rest).length === 0 ? { enum: [null] } : rest;
}

/** Prism's log is read, since the status that it answers with is only one of the document's examples. */
async function startPrism(file) {
  const spec = join(data, 'openapi', file);
  const operations = await getHttpOperationsFromSpec(
    file.endsWith('.json') ? JSON.parse(readFileSync(spec, 'utf8'), withoutBareNullable) : spec,
  );
  let lines = [];
  const note = (...parts) => lines.push(parts.at(-1));
  const logger = { child: () => logger, trace: note, debug: note, info: note, success: note, warn: note, error: note };
  const config = { validateRequest: true, validateResponse: false, checkSecurity: true, mock: { dynamic: false } };
  const server = createServer(operations, { cors: false, config, components: { logger } });
  const baseUrl = await server.listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  return {
    ids: operations.map(({ iid }) => iid),
    tools: (credentials) => toolsOf(spec, { baseUrl, credentials }),
    async verdictOn(call) {
      lines = [];
      const outcome = await call().catch((error) => error);
      const objections = lines.filter((line) => /^Violation: request|did not pass|terminated with error/.test(line));
      if (objections.length > 0) return `refused: ${objections.join(' ')}`;
      return lines.some((line) => /request passed the validation/.test(line)) ? 'accepted' : outcome;
    },
  };
}

describe.skipIf(missing).each(Object.keys(DOCUMENTS))('Prism, given %s,', (file) => {
  const { count, credentials, guarded, bad } = DOCUMENTS[file];

  test(`accepts requests to all ${count} operations, and refuses bad ones`, async () => {
    const prism = await startPrism(file);
    const tools = await prism.tools(credentials);
    expect(tools.map(({ name }) => name).sort()).toEqual(prism.ids.sort());
    expect(tools).toHaveLength(count);
    for (const tool of tools) {
      for (const skipNonRequired of [true, false]) {
        const input = sample(tool.schema, { skipNonRequired, quiet: true, ticks: 100_000 });
        const label = `${tool.name} with ${JSON.stringify(input)}`;
        expect.soft(await prism.verdictOn(() => attempt(tool, input)), label).toBe('accepted');
      }
    }

    // These skip the tool's own validation, so that Prism has something to refuse.
    const sendAnyway = (among, name, input) =>
      prism.verdictOn(() => among.find((tool) => tool.name === name).internals.execute(input, { signal }));
    for (const [name, input] of Object.entries(bad)) {
      expect.soft(await sendAnyway(tools, name, input), name).toMatch(/^refused: .*Violation: request/);
    }
    for (const tool of tools.filter(({ name, schema }) => schema.properties.body && !ANY_BODY.includes(name))) {
      const input = { ...sample(tool.schema, { skipNonRequired: true }), body: 7 };
      expect.soft(await sendAnyway(tools, tool.name, input), tool.name).toMatch(/^refused: .*Violation: request.body/);
    }
    if (credentials) expect(await sendAnyway(await prism.tools(), guarded, {})).toMatch(/^refused: .*security/i);
  });
});
