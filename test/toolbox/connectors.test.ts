import { expect, onTestFinished, test } from 'vitest';
import { mcpTools, openApiTools } from '../../src/index.js';
import { toolbox } from '../../src/toolbox/index.js';
import { listen, localServer } from '../sources/mcp/support.js';
import { fakeConnector } from '../tools/connectors/fake.js';

const namesIn = (box) => box.getTools().map((tool) => tool.function.name);

test('xpander’s example: an interface is picked, and one of its operations attached and run', async () => {
  const api = await listen((request, response) => response.end(`${request.method} ${request.url}`));
  const spec = {
    openapi: '3.0.0',
    info: { title: 'GitHub', version: '1' },
    paths: { '/zen': { get: { operationId: 'getZen', summary: 'Get a saying' }, put: { operationId: 'setZen' } } },
  };
  const connectors = [
    mcpTools({ mcpServers: { local: localServer().entry } }),
    openApiTools({ spec, name: 'github', baseUrl: `http://127.0.0.1:${api.port}` }),
  ];
  const box = toolbox([], { connectors });
  onTestFinished(() => box.close());

  const interfaces = await box.retrieveAgenticInterfaces();
  expect(interfaces).toMatchObject([
    { name: 'local', kind: 'mcp' },
    { name: 'github', kind: 'openapi', description: 'GitHub' },
  ]);
  expect(namesIn(box)).toEqual([]);
  const operations = await box.retrieveAgenticOperations(interfaces[1]);
  expect(operations.map(({ name }) => name)).toEqual(['getZen', 'setZen']);
  box.attachOperations([operations[0]]);
  box.attachOperations([operations[0]]);

  expect(namesIn(box)).toEqual(['getZen']);
  expect((await box.runTool('getZen', {})).result).toContain('GET /zen');
  expect((await box.runTool('setZen', {})).isSuccess).toBe(false);
});

test('operations whose names collide are not attached, nor is anything with them', async () => {
  const box = toolbox([], { connectors: [fakeConnector('a', ['find']), fakeConnector('b', ['other', 'find'])] });
  const [a, b] = await box.retrieveAgenticInterfaces();
  box.attachOperations(await box.retrieveAgenticOperations(a));
  const more = await box.retrieveAgenticOperations(b.id);

  expect(() => box.attachOperations(more)).toThrow(/"find"/);
  expect(namesIn(box)).toEqual(['find']);
});

test('a connector that is down is still listed, and asking for its operations says why', async () => {
  const connector = fakeConnector('a', ['find']);
  connector.state.down = 'It is asleep.';
  const box = toolbox([], { connectors: [connector] });
  const [only] = await box.retrieveAgenticInterfaces();

  await expect(box.retrieveAgenticOperations(only)).rejects.toThrow(/It is asleep/);
  await expect(box.retrieveAgenticOperations('nope')).rejects.toThrow(/"nope"/);
  expect(() => box.attachOperations([{ id: 'nope' }])).toThrow(/retrieveAgenticOperations/);
});

test('a connector held whole has its tools once the toolbox is open, and closes with it', async () => {
  const connector = fakeConnector('a', ['find']);
  const box = toolbox([connector]);
  await box.open();

  expect((await box.runTool('find', {})).result).toBe('a/find');
  await box.close();
  expect(connector.state.closes).toBe(1);
});
