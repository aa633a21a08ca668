import dns from 'node:dns/promises';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { freePort } from '../../support/ports.js';
import { launch } from '../../support/processes.js';
import { call, folderOf, get, lacksProgram, noBubblewrap, outputOf, program, serverOf, toolFolder } from './support.js';

afterEach(() => vi.restoreAllMocks());

/** Every name that exists leads to loopback, where only the test's own ports are tried. */
const resolver = async (name) => (name.endsWith('.test') ? ['127.0.0.1'] : []);
const online = { network: true, resolver };
const site = { ...online, allow: ['site.test'] };
const named = (url, host = 'site.test') => url.replace('127.0.0.1', host);
const node = (code, options) => call(program({ run: 'main.cjs', files: { 'main.cjs': code } }, options));

async function listen(handle, ...place) {
  const server = createServer({ allowHalfOpen: true }, handle);
  await once(server.listen(...(place.length > 0 ? place : [0, '127.0.0.1'])), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

describe.skipIf(noBubblewrap)('a program that has the network', () => {
  test('is kept from the worker’s loopback, by address and by name, and its error names "allow"', async () => {
    const { url, requests } = await serverOf();
    const reach = (to) =>
      call(program({ run: get(to), auth: { auth_provider: 'x' } }, { resolver }), {}, { token: 't' });
    for (const host of ['127.0.0.1', 'localhost', '0.0.0.0', '[::ffff:127.0.0.1]']) {
      expect((await reach(`'${named(url, host)}'`)).content).toContain('only if the "allow" option has "localhost"');
    }
    expect((await reach(named(url))).content).toContain('site.test is not a public address. Only the "allow" option');
    expect(requests).toEqual([]);
  });

  test.for([
    ['127.0.0.1', { allow: ['127.0.0.1'] }],
    ['localhost', { allow: ['127.0.0.0/8'] }],
    ['localhost', { allow: ['LocalHost'], resolver: async () => ['127.0.0.1'] }],
    ['site.test', { allow: ['127.0.0.1'] }],
    ['127.0.0.1', { allowPrivate: true }],
  ])('reaches %s given %j', async ([host, options]) => {
    const { url } = await serverOf();
    expect(await outputOf(get(named(url, host)), { ...online, ...options })).toBe('reached');
  });

  test('gains by an allowed name neither its address nor the other names that lead there', async () => {
    const { url, requests } = await serverOf();
    const run = [named(url), named(url, 'other.test'), url].map((to) => `${get(to)} 2>/dev/null || echo no`).join(';');
    expect(await outputOf(run, site)).toBe('reached\nno\nno');
    expect(requests).toHaveLength(1);
  });

  test('that prints a refused connection’s error as its result has the cause put before it', async () => {
    const { url } = await serverOf();
    const printing = (words) => node(`fetch('${named(url)}').catch((error) => console.log(${words}))`, online);
    expect((await printing('error.message')).content).toMatch(/^\[Refused: site.test .*"allow".*]\nfetch failed$/);
    expect((await printing('"{}"')).content).toBe('{}');
  });

  test.skipIf(lacksProgram('python3'))('needs no change in Python', async () => {
    const url = named((await serverOf()).url);
    const files = { 'get.py': `import urllib.request; print(urllib.request.urlopen("${url}").read().decode())` };
    expect((await call(program({ run: 'get.py', files }, site))).content).toBe('reached');
  });

  test('keeps the address that a name first had, and is told of one that has none', async () => {
    const { url } = await serverOf();
    const counted = vi.fn(resolver);
    const run = `${get(named(url))}; ${get(named(url))}; ${get('http://nowhere.invalid')} 2>&1; true`;
    expect(await outputOf(run, { ...site, resolver: counted })).toBe('reached\nreached\nENOTFOUND');
    expect(counted.mock.calls.filter(([name]) => name === 'site.test')).toHaveLength(1);
  });

  test('finds a database by its SRV and TXT records, after packets that are no queries', async () => {
    const service = { name: 'one.db.test', port: 27017, priority: 1, weight: 2 };
    vi.spyOn(dns, 'resolveSrv').mockResolvedValue([service]);
    vi.spyOn(dns, 'resolveTxt').mockResolvedValue([['a=b']]);
    const code = `const dns = require('dns/promises'), socket = require('dgram').createSocket('udp4');
      socket.send('junk', 53, dns.getServers()[0], () => socket.send(Buffer.alloc(12), 53, dns.getServers()[0], async () => {
        console.log(JSON.stringify([await dns.resolveSrv('_db._tcp.db.test'), await dns.resolveTxt('db.test')]));
        socket.close();
      }));`;
    expect(JSON.parse((await node(code, online)).content)).toMatchObject([[service], [['a=b']]]);
  });

  test.for([[[]], [['127.0.0.1']]])('reaches a server of its own first, given the list %j', async ([allow]) => {
    const port = await listen((socket) => socket.end('the worker’s'));
    const code = `const net = require('net');
      const server = net.createServer((socket) => { socket.end('its own'); server.close(); });
      server.listen(${port}, () => net.connect(${port}, 'localhost').pipe(process.stdout));`;
    expect((await node(code, { ...online, allow })).content).toBe('its own');
  });

  test('sends and gets many bytes whole, with an answer after it has finished writing', async () => {
    const port = await listen(async (socket) => {
      const chunks = [];
      socket.on('data', (chunk) => chunks.push(chunk)).on('end', () => socket.end(Buffer.concat(chunks)));
    });
    const code = `const sent = require('crypto').randomBytes(20e6), chunks = [];
      require('net').connect(${port}, 'site.test').end(sent)
        .on('data', (chunk) => chunks.push(chunk)).on('end', () => console.log(sent.equals(Buffer.concat(chunks))));`;
    expect((await node(code, site)).content).toBe('true');
  });

  test('loses nothing that it wrote just before it exited', async () => {
    let received: string;
    const port = await listen(async (socket) => {
      received = await text(socket);
    });
    await node(`require('net').connect(${port}, 'site.test').write('x'.repeat(1e6), () => process.exit())`, site);
    await eventually(() => received?.length).toBe(1e6);
  });

  test('sees a reset as a reset, and not as the end of a reply', async () => {
    const port = await listen((socket) => socket.once('data', () => socket.resetAndDestroy()));
    const code = `require('net').connect(${port}, 'site.test').on('error', (e) => console.log(e.code)).resume().write('x')`;
    expect((await node(code, site)).content).toBe('ECONNRESET');
  });

  test('gets an error from an allowed host that is down', async () => {
    const url = `http://site.test:${await freePort()}`;
    expect(await call(program({ run: get(url) }, site))).toMatchObject({ isError: true });
  });

  test('leaves no connection open, though the server never closes it', async () => {
    let isClosed = false;
    const port = await listen((socket) => {
      const timer = setInterval(() => socket.write('x'), 20);
      socket.on('error', () => undefined);
      socket.on('close', () => {
        isClosed = true;
        clearInterval(timer);
      });
    });
    await node(`require('net').connect(${port}, 'site.test').once('data', () => process.exit())`, site);
    await eventually(() => isClosed).toBe(true);
  });

  test('sees no abstract socket of the worker’s, has no channel to it, and cannot change its network', async () => {
    const name = `pawl-test-${Math.random()}`;
    await listen(() => undefined, `\0${name}`);
    const run = `grep -c ${name} /proc/net/unix; ls /proc/self/fd | grep -cx '[4-9]'; env | grep -c CHANNEL
      /usr/sbin/nft flush ruleset 2>&1 | head -1; /bin/ip link set lo down 2>&1; true`;
    expect(await outputOf(run, { network: true, allowPrivate: true })).toMatch(
      /^0\n0\n0\n.*Operation not permitted.*\n.*Operation not permitted$/,
    );
  });

  test('reaches public addresses and no private ones, by a resolver that is itself on loopback', async () => {
    // The worker has a network of its own with no way out, in which the test's server has all of these addresses.
    const addresses = ['11.1.1.1', '2a00::1', '10.1.1.1', 'fd00::1', '10.2.2.2'];
    const records = { 'public.test': '11.1.1.1', 'six.test': '2a00::1', 'private.test': '10.1.1.1' };
    const hosts = [...addresses.map((each) => (each.includes(':') ? `[${each}]` : each)), ...Object.keys(records)];
    const main = `for (const host of ${JSON.stringify(hosts)})
      await fetch('http://' + host).then(() => console.log(host), () => {});`;
    const worker = `import { createSocket } from 'node:dgram'; import { createServer } from 'node:http';
      import packets from 'dns-packet'; import { pocketTool } from 'pawl'; import { callTool } from 'pawl/testing';
      createServer((_, response) => response.end()).listen(80);
      const names = createSocket('udp4').bind(53).on('message', (query, { port }) => {
        const { id, questions: [question] } = packets.decode(query), data = ${JSON.stringify(records)}[question.name];
        const answers = data.includes(':') === (question.type === 'AAAA') ? [{ ...question, data }] : [];
        names.send(packets.encode({ type: 'response', id, flags: 0x180, questions: [question], answers }), port);
      });
      const options = { cacheDir: process.argv[2], network: true, allow: ['10.2.0.0/16'] };
      console.log((await callTool(...pocketTool(process.argv[1], options))).content);
      process.exit();`;
    const setUp = `PATH=$PATH:/usr/sbin; ip link set lo up; mount --bind "$0" /etc/resolv.conf
      for each in ${addresses.join(' ')}; do ip address add $each dev lo; done; exec "$@"`;
    const settings = `${folderOf({ file: 'nameserver 127.0.0.1\n' })}/file`;
    const folders = [toolFolder({ run: 'main.mjs', files: { 'main.mjs': main } }), folderOf()];
    const command = ['sh', '-ec', setUp, settings, process.execPath, '--input-type=module', '-e', worker, ...folders];
    const { output } = await launch('unshare', ['--map-root-user', '--net', '--mount', ...command]).exited;
    expect(output).toBe('11.1.1.1\n[2a00::1]\n10.2.2.2\npublic.test\nsix.test\n');
  });
});

test.skipIf(noBubblewrap)(
  'without nft, only what needs no network opens, and the rest say what to install',
  async () => {
    const worker = `const { pocketTool } = await import('pawl'), [plain, built, cacheDir] = process.argv.slice(1);
    for (const [folder, network] of [[plain, false], [plain, true], [built, false]])
      console.log(await pocketTool(folder, { cacheDir, network }).open().then(() => 'opened', (error) => error.message));`;
    const folders = [toolFolder({ run: 'true' }), toolFolder({ build: 'true', run: 'true' }), folderOf()];
    const hide = ['sh', '-ec', 'mount --bind /dev/null /usr/sbin/nft; exec "$@"', 'sh'];
    const command = [...hide, process.execPath, '--input-type=module', '-e', worker, ...folders];
    const { output } = await launch('unshare', ['--map-root-user', '--mount', ...command]).exited;
    const advice = expect.stringContaining('the worker lacks nft. Run "apt-get install nftables"');
    expect(output.trim().split('\n')).toEqual(['opened', advice, advice]);
  },
);

describe.skipIf(noBubblewrap)('a build', () => {
  const build = (url, options) =>
    call(program({ build: `${get(url)} > got`, run: 'cat got' }, { resolver, ...options }));

  test('is kept from private addresses, whatever its manifest or other variables name', async () => {
    const { url, requests } = await serverOf();
    const manifest = { build: get(url), run: 'true', variables: { PIP_INDEX_URL: url } };
    await expect(program(manifest, { build: { variables: { API: url } } }).open()).rejects.toThrow('"allow"');
    await expect(build(named(url))).rejects.toThrow('site.test is not a public address');
    expect(requests).toEqual([]);
  });

  test('reaches what "allow" or "build.allow" names, and the second gives calls nothing', async () => {
    const { url, requests } = await serverOf();
    expect((await build(named(url), { allow: ['site.test'] })).content).toBe('reached');
    const source = program({ build: get(url), run: get(url) }, { network: true, build: { allow: ['127.0.0.1'] } });
    expect([(await call(source)).isError, requests.length]).toEqual([true, 2]);
  });

  test('reaches the operator’s index, but no other port of its host', async () => {
    const [index, other] = [await serverOf(), await serverOf()];
    const options = { build: { variables: { PIP_INDEX_URL: `${index.url}/simple` } } };
    expect((await build(index.url, options)).content).toBe('reached');
    await expect(build(other.url, options)).rejects.toThrow('127.0.0.1 is not a public address');
    expect(other.requests).toEqual([]);
  });
});
