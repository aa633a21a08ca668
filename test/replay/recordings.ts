import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { gunzipSync, gzipSync } from 'node:zlib';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import proto from '@temporalio/proto';
import { HistorySource } from '../../src/history/source.js';

const { History } = proto.temporal.api.history.v1;

/** One folder of fixtures. A recording is made only where there is none, so none is ever replaced by accident. */
export function recordingsIn(name: string) {
  const folder = `test/fixtures/${name}`;
  const pathOf = (name: string) => `${folder}/${name}.json.gz`;
  return {
    toRecord: (names: string[]) => (process.env.PAWL_RECORD ? names.filter((name) => !existsSync(pathOf(name))) : []),
    save(name: string, value: object) {
      const text = JSON.stringify(value, (key, part) => (key === 'stackTrace' ? undefined : part));
      mkdirSync(folder, { recursive: true });
      writeFileSync(pathOf(name), gzipSync(text.replaceAll(`@${hostname()}`, '@host')));
    },
    all: () =>
      readdirSync(folder).map((file) => ({
        name: file.replace('.json.gz', ''),
        ...JSON.parse(gunzipSync(readFileSync(`${folder}/${file}`)).toString()),
      })),
  };
}

/** Reads a recorded history as if the server gave it. */
export function sourceOf(backend, workflowId: string, history) {
  const source = new HistorySource(backend, { workflowId }, new AbortController().signal);
  source.forward = () => History.decode(History.encode(historyFromJSON(history)).finish()).events;
  return source;
}
