/**
 * Damages valid documents, and checks that each gives text or an error that names a cause.
 *
 *     npx tsx scripts/fuzz/reader.ts [seed] [cases]
 */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { extract } from '../../src/sources/builtin/parser/extract.js';
import { Unreadable } from '../../src/sources/builtin/parser/faults.js';
import type { Job } from '../../src/sources/builtin/parser/job.js';
import { docxParts, lines, paragraph, pdf, pptxParts, xlsxParts, zip } from '../../test/support/documents.js';

const [seed = 1, numRuns = 5000] = process.argv.slice(2).map(Number);

const CAUSE =
  /^it is (damaged|encrypted|binary|a ZIP|a binary)|^it unpacks|^it has (no text|more than)|^no page has|^its fonts/;
const SNIPPETS = [
  '<w:tr>',
  '<w:tc/>',
  '<w:gridSpan w:val="1e9"/>',
  '<m:oMath><m:f/></m:oMath>',
  '<td colspan=1e9 rowspan=0>',
  '<sup>',
  '<math><mfrac>',
  '<w:tr/>',
  '</w:p>',
  '<p:sldId/>',
  '<c r="ZZZZZZ1"/>',
  '<col min="1e999" hidden="1"/>',
  ';[>',
  '&#0;',
  '../',
  '%',
  '"',
  ' 2 0 R ',
  '<<',
  '-1',
  '\0',
];

const table = `<w:tbl><w:tr><w:tc>${paragraph('a')}</w:tc><w:tc>${paragraph('b')}</w:tc></w:tr></w:tbl>`;
const equation = '<w:p><m:oMath><m:f><m:num><m:t>1</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f></m:oMath></w:p>';
const cells =
  '<row r="2"><c r="B2" s="1"><v>45323.5</v></c><c t="inlineStr"><is><t>a</t></is></c><c><f>B2</f></c></row>';
const points = '<numLit><formatCode>0.0%</formatCode><pt idx="1"><v>7</v></pt></numLit>';
const chart = `<chart><plotArea><barChart><ser><val>${points}</val></ser></barChart></plotArea></chart>`;
const numbering = `<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="4"/><w:numFmt w:val="upperRoman"/>
  <w:lvlText w:val="%1."/></w:lvl></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>`;
const packages = [
  xlsxParts(cells, 'yyyy-mm-dd'),
  xlsxParts(cells, '#,##0.00 [$€-407];[Red](0%)'),
  docxParts('<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:p>', { chart, numbering }),
  docxParts(paragraph('One &amp; two') + table + equation, { footnotes: paragraph('Note') }),
  pptxParts([{ text: 'First', notes: 'Smile' }, { text: 'Last' }]),
];
const files: [Job['claimed'], Buffer][] = [
  ['pdf', pdf([lines('One', 'Two'), lines('Three')])],
  ['html', Buffer.from('<title>T</title><ol start="3"><li><a href="/x">One</a><table><tr><td>a<td>b</table></ol>')],
  ['text', Buffer.from('\ufeffa,b\r\n1,2\r\n', 'utf16le')],
  ...packages.flatMap((parts) =>
    ([0, 1] as const).map((level): [Job['claimed'], Buffer] => ['office', zip(parts, level)]),
  ),
];

const edits = fc.array(
  fc.record({
    at: fc.noBias(fc.nat(1e6)),
    /** Absent for an edit that overwrites, and so keeps the file's offsets true. */
    removes: fc.option(fc.oneof(fc.nat(8), fc.nat(2000)), { nil: undefined, freq: 2 }),
    adds: fc.oneof(
      fc.uint8Array({ maxLength: 4 }),
      fc.constantFrom(...SNIPPETS).map((text) => Buffer.from(text)),
    ),
  }),
  { minLength: 1, maxLength: 4 },
);

function damage(original: Buffer, changes: { at: number; removes?: number; adds: Uint8Array }[]): Buffer {
  return changes.reduce((bytes, { at, adds, removes = adds.length }) => {
    const start = at % (bytes.length + 1);
    return Buffer.concat([bytes.subarray(0, start), adds, bytes.subarray(start + removes)]);
  }, original);
}

const damagedFile = fc
  .tuple(fc.constantFrom(...files), edits)
  .map(([[claimed, bytes], changes]) => ({ claimed, bytes: damage(bytes, changes) }));
// A checksum stops most damage to an archive, so the XML is also damaged before it is packed.
const damagedPart = fc.tuple(fc.constantFrom(...packages), fc.nat(), edits).map(([parts, pick, changes]) => {
  const entries = Object.entries(parts);
  const changed = entries.map(([name, data], n) => [
    name,
    n === pick % entries.length ? damage(Buffer.from(data), changes) : data,
  ]);
  return { claimed: 'office' as const, bytes: zip(Object.fromEntries(changed)) };
});

// As in the parser's own thread: PDF.js leaves promises rejected beside the one that it reports.
process.on('unhandledRejection', () => {});

const tally: Record<string, number> = {};
const property = fc.asyncProperty(fc.oneof(damagedFile, damagedPart), async (content) => {
  const outcome = await extract({ ...content, maxMemoryBytes: 0 }).then(
    ({ text }) => {
      assert.doesNotMatch(text, /\r/);
      return 'read';
    },
    (error: unknown) => {
      assert.ok(error instanceof Unreadable, error as Error);
      assert.doesNotMatch(error.message, /Cannot read properties|is not a function|is not iterable/);
      return CAUSE.exec(error.message)?.[0] ?? assert.fail(error);
    },
  );
  const key = `${content.claimed}: ${outcome}`;
  tally[key] = (tally[key] ?? 0) + 1;
});
await fc.assert(property, { seed, numRuns, timeout: 10_000 });
console.log(`Seed ${seed}: ${numRuns} cases passed.`, tally);
