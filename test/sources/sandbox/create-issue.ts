/** A tool laid out as the one on hyperpocket's page: a Python package, its requirements and a bare script to run. */
import { strToU8, zipSync } from 'fflate';

const optional = (schema) => ({ anyOf: [schema, { type: 'null' }], default: null });
const string = { type: 'string' };

export const CREATE_ISSUE = {
  'pocket.json': {
    tool: {
      name: 'github_create_issue',
      description: 'Opens an issue in a repository.',
      inputSchema: {
        type: 'object',
        properties: {
          owner: string,
          repo: string,
          title: string,
          body: optional(string),
          labels: optional({ type: 'array', items: string }),
        },
        required: ['owner', 'repo', 'title'],
      },
    },
    language: 'python',
    auth: { auth_provider: 'github', scopes: ['repo'] },
    entrypoint: { build: 'pip install -r requirements.txt', run: 'create_issue/__main__.py' },
  },
  'requirements.txt': 'forge==1.0\n',
  'create_issue/__init__.py': '',
  'create_issue/__main__.py': `
import json, os, sys
import forge

fields = json.load(sys.stdin)
path = f"/repos/{fields.pop('owner')}/{fields.pop('repo')}/issues"
print(forge.post(os.environ["API_URL"] + path, os.environ["GITHUB_TOKEN"], fields))
`,
};

const CLIENT = `
import json, urllib.request

def post(url, token, fields):
    request = urllib.request.Request(url, json.dumps(fields).encode(), {"Authorization": f"Bearer {token}"})
    return urllib.request.urlopen(request).read().decode()
`;

const WHEEL = {
  'forge.py': CLIENT,
  'forge-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: forge\nVersion: 1.0\n',
  'forge-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  'forge-1.0.dist-info/RECORD': '',
};

/** Answers as a package index that has only the tool's one requirement. */
export function packageIndex({ url }, response) {
  if (url.endsWith('.whl'))
    return zipSync(Object.fromEntries(Object.entries(WHEEL).map(([path, text]) => [path, strToU8(text)])));
  response.setHeader('content-type', 'text/html');
  return '<!DOCTYPE html><a href="/forge-1.0-py3-none-any.whl">forge-1.0-py3-none-any.whl</a>';
}
