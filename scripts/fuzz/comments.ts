/**
 * Feeds the JSDoc parser seeded comments. A sound one must give back each description and constraint in its place,
 * however it is laid out, and a mangled one must not throw. Usage: tsx scripts/fuzz/comments.ts [seed] [runs]
 */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseComment } from '../../src/sources/functions/comment.js';

const [seed = 1, numRuns = 20_000] = process.argv.slice(2).map(Number);

const WORDS = ['pay', 'ask @alice now', 'a@b.example', '@acme/units', '`@minimum 3`', 'é😀', '(5)', 'a*b', 'x}'];
const JUNK = [...'@*/{}[]`\n\r\t.=-\0\ud800', '```', '@param', '@returns', '@max', '/**', '*/'];

const sentence = fc
  .array(fc.constantFrom(...WORDS), { maxLength: 4 })
  .map((words) => ['The', ...words, 'end.'].join(' '));
const tag = fc.record({ name: fc.constantFrom('minimum', 'maxLength'), text: fc.nat(999).map(String) });
const member = fc.record({
  path: fc.array(fc.constantFrom('a', '$b', 'naïve'), { minLength: 1, maxLength: 3 }),
  description: sentence,
  tags: fc.array(tag, { maxLength: 2 }),
});
const layout = fc.record({
  line: fc.constantFrom('\n * ', '\r\n\t* ', '\n', ' '),
  heading: fc.constantFrom('#', '{number} #', '{{ n: number }} [#=1]', '# -'),
});

fc.assert(
  fc.property(sentence, fc.array(member, { maxLength: 4 }), layout, (description, members, { line, heading }) => {
    const lines = members.flatMap(({ path, description, tags }) => [
      `@param ${heading.split('#').join(path.join('.'))} ${description}`,
      ...tags.map(({ name, text }) => `@${name} ${text}`),
    ]);
    const comment = ['/**', description, ...lines, '@returns It. @minimum 1 */'].join(line);
    assert.equal(JSON.stringify(parseComment(comment)), JSON.stringify({ description, tags: [], members }));
  }),
  { seed, numRuns },
);

fc.assert(
  fc.property(fc.array(fc.constantFrom(...WORDS, ...JUNK, ' '), { maxLength: 60, size: 'max' }), (parts) => {
    const text = parts.join('');
    assert.ok(parseComment(`/**${text}*/`).description.length <= text.length);
  }),
  { seed, numRuns },
);

console.log(`Seed ${seed}: ${numRuns} sound comments and as many mangled ones passed.`);
