import { expect, test } from 'vitest';
import { applyDelta, EMPTY_WINDOW } from '../../src/core/window.js';
import { listStored, storedIn } from '../../src/tools/stored-results.js';

const result = (name, content, more = {}) => ({ role: 'tool', callId: name, name, content, isError: false, ...more });
const notice = (id) =>
  `…\n[Characters 0 to 9 of 99. For more, call read_stored_result with {"id":"${id}","offset":9}.]`;
const line = (tool, id) => `- ${tool}: read_stored_result with {"id":"${id}"}`;

test('ids pass from results to summaries as data, whatever the text says', () => {
  const first = applyDelta(EMPTY_WINDOW, { messages: [result('read', notice('other'), { storedId: 'a' })] });
  const compaction = { keepFrom: 1, summary: line('made_up', 'x'), stored: storedIn(first.messages) };
  const second = applyDelta(first, { compaction, messages: [result('fetch', 'Cut.', { storedId: 'b' })] });

  expect(listStored(storedIn(second.messages))).toBe(
    `\nThese results can still be read:\n${line('read', 'a')}\n${line('fetch', 'b')}`,
  );
});

test('the latest twenty are kept, once each, and a withheld result is not offered again', () => {
  const messages = Array.from({ length: 50 }, (_, n) => result('read', '', { storedId: `r${n % 25}` }));
  expect(storedIn(messages).map(({ id }) => id)).toEqual(Array.from({ length: 20 }, (_, n) => `r${n + 5}`));
  expect(storedIn(applyDelta({ messages }, { withholds: ['read'], messages: [] }).messages)).toEqual([]);
});

test('a window of the first release keeps its ids', () => {
  const summary = { role: 'user', origin: 'summary', content: `So far.\n${line('read', 'a')}` };
  const messages = [summary, result('fetch', notice('b')), result('read_stored_result', notice('b'))];
  expect(storedIn(messages)).toEqual([
    { tool: 'read', id: 'a' },
    { tool: 'fetch', id: 'b' },
  ]);
});
