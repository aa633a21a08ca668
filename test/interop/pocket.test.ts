/** Builds programs from the real registries in the sandbox, and runs them against servers on loopback. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { pocketTool } from '../../src/index.js';
import { resolve } from '../../src/net/address-guard.js';
import { call, folderOf, lacksProgram, noBubblewrap, program, serverOf } from '../sources/sandbox/support.js';
import { lacks } from '../support/needs.js';

const MANIFEST = join(process.env.PAWL_TEST_DATA ?? '', 'pocket/github-create-issue.json');
const TIMEOUT_MS = 600_000;
/** The tool has GitHub's URL built in, so the mock needs port 443, on an address of loopback that nothing else uses. */
const MOCK_ADDRESS = '127.44.3.1';

/** Only GitHub's name is led astray. */
const resolver = async (name) => (name === 'api.github.com' ? [MOCK_ADDRESS] : resolve(name, {}));

/** The tool's own folder if PAWL_TEST_HYPERPOCKET names a checkout, or else its manifest and its dependencies. */
function toolFolder() {
  const checkout = process.env.PAWL_TEST_HYPERPOCKET;
  if (checkout) return join(checkout, 'tools/github/create-issue');
  return folderOf({
    'pocket.json': readFileSync(MANIFEST),
    'pyproject.toml': '[project]\nname = "create-issue"\nversion = "1"\ndependencies = ["pydantic", "pygithub==2.5.0"]',
    'create_issue/__init__.py': '',
    'create_issue/__main__.py': `
import json, os, sys
import github, pydantic

given = pydantic.TypeAdapter(dict).validate_json(sys.stdin.read())
client = github.Github(auth=github.Auth.Token(os.environ["GITHUB_TOKEN"]))
repository = client.get_repo(given.pop("owner") + "/" + given.pop("repo"))
json.dump(repository.create_issue(**given).raw_data, sys.stdout)
`,
  });
}

async function mockGitHub() {
  const folder = folderOf();
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const subject = ['-subj', '/CN=api.github.com', '-addext', 'subjectAltName=DNS:api.github.com'];
  const output = ['-nodes', '-keyout', key, '-out', cert];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', ...subject, ...output], { stdio: 'ignore' });
  const issues = [];
  const repository = 'https://api.github.com/repos/acme/shop';
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
    const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
    if (request.headers.authorization !== 'token a-token') return answer(401, { message: 'Bad credentials' });
    const route = `${request.method} ${request.url}`;
    if (route === 'GET /repos/acme/shop') return answer(200, { url: repository });
    if (route === 'POST /repos/acme/shop/issues') issues.push(JSON.parse(await text(request)));
    else if (route !== 'GET /repos/acme/shop/issues/1') return answer(404, { message: 'Not Found' });
    answer(request.method === 'POST' ? 201 : 200, { ...issues[0], number: 1, url: `${repository}/issues/1` });
  });
  await once(server.listen(443, MOCK_ADDRESS), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { cert, issues };
}

describe.skipIf(noBubblewrap)('in the sandbox', () => {
  const isUnready =
    lacks(existsSync(MANIFEST), 'Set PAWL_TEST_DATA to the folder that holds hyperpocket’s manifests.') ||
    lacks(process.getuid() === 0, 'Run as root, as the mock of GitHub listens on port 443.') ||
    ['python3', 'openssl'].some(lacksProgram);

  test.skipIf(isUnready)(
    'hyperpocket’s create-issue builds from PyPI, and opens an issue only where it is allowed to',
    { timeout: TIMEOUT_MS },
    async () => {
      const { cert, issues } = await mockGitHub();
      const { PIP_INDEX_URL, PIP_CERT } = process.env;
      const [folder, cacheDir] = [toolFolder(), folderOf()];
      const build = { variables: { PIP_INDEX_URL, PIP_CERT }, mounts: PIP_CERT ? [PIP_CERT] : [] };
      const options = { cacheDir, resolver, build, variables: { REQUESTS_CA_BUNDLE: cert }, mounts: [cert] };
      const issue = { title: 'Prices in €', labels: ['bug'] };
      const create = (allow) =>
        call(
          pocketTool(folder, { ...options, allow }),
          { owner: 'acme', repo: 'shop', ...issue },
          { token: 'a-token' },
        );

      expect((await create([])).content).toContain('api.github.com is not a public address');
      expect(issues).toEqual([]);
      expect(JSON.parse((await create(['api.github.com'])).content)).toMatchObject({ number: 1, ...issue });
      expect(issues).toEqual([issue]);
    },
  );

  test.skipIf(lacksProgram('go'))('Go’s HTTP client needs no change', { timeout: TIMEOUT_MS }, async () => {
    const { url } = await serverOf();
    const main = `package main
      import ("net/http"; "os")
      func main() {
        for _, host := range []string{"site.test", "other.test"} {
          if reply, err := http.Get("http://" + host + ":${new URL(url).port}"); err == nil { os.Stdout.ReadFrom(reply.Body) }
        }
      }`;
    const options = { network: true, allow: ['site.test'], resolver: async () => ['127.0.0.1'] };
    expect((await call(program({ run: 'main.go', files: { 'main.go': main } }, options))).content).toBe('reached');
  });
});
