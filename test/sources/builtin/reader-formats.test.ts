import { expect, test } from 'vitest';
import { docxParts, headerOf, lines, links, PICTURE, paragraph, pdf, pptxParts, zip } from '../../support/documents.js';
import { extracted, folderWith, refusalOf } from './reader-bench.js';

const GARBLED = Buffer.from('not deflated');
const MAIN = 'word/document.xml';
const docx = (body: string, extras?) => zip(docxParts(body, extras));
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
const ole = (stream: string) =>
  Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.alloc(1016), Buffer.from(stream, 'utf16le')]);

async function opened(name: string, data: string | Uint8Array) {
  return (await folderWith({ [name]: data })).open(name);
}

function edited(bytes: Buffer, edit: (bytes: Buffer) => unknown): Buffer {
  edit(bytes);
  return bytes;
}

/** A DOCX file with a number in its main part's header overwritten. */
function withHeader(offset: number, value: number, body = paragraph('Hello')): Buffer {
  return edited(docx(body), (bytes) => bytes.writeUInt32LE(value, headerOf(bytes, MAIN) + offset));
}

test('text reads the same however it was saved', async () => {
  const clean = 'name,city\nZoë,東京 🗼\n';
  const crlf = clean.replaceAll('\n', '\r\n');
  for (const saved of [clean, `\ufeff${clean}`, crlf, utf16(clean).swap16()]) {
    expect(await extracted(Buffer.from(saved))).toEqual({ text: clean });
  }
  const page = { doc_id: expect.any(String), length: clean.length, offset: 0, text: clean };
  expect(await opened('le.CSV', utf16(crlf))).toEqual(page);
});

test('text in an older encoding is read, with a note that names it', async () => {
  expect(await extracted(Buffer.from('Zoë', 'latin1'))).toMatchObject({
    text: 'Zoë',
    note: expect.stringContaining('windows-1252'),
  });
});

test('HTML gives its readable text', async () => {
  const html = '<style>p{}</style><h1>Café</h1>\r\n<script>hidden()</script><p>Tea &amp; cake</p>';
  expect((await opened('MENU.HTM', utf16(html))).text).toBe('Café\n\nTea & cake');
});

test('a PDF gives its pages, and names those that have no text', async () => {
  expect(await opened('A.PDF', pdf([lines('One', 'Two'), PICTURE, lines('Three'), GARBLED]))).toMatchObject({
    text: '[Page 1]\nOne\nTwo\n\n[Page 2]\n\n\n[Page 3]\nThree\n\n[Page 4]\n',
    note: 'Damaged pages, which may lack text (1 of 4): 4. Pages with no text, which may be scanned (1 of 4): 2.',
  });
});

test('a DOCX file gives its paragraphs, tables, text boxes and notes, with tracked changes accepted', async () => {
  const cell = (...texts: string[]) => `<w:tc>${texts.map(paragraph).join('')}</w:tc>`;
  const box = `<w:txbxContent>${paragraph('Box')}</w:txbxContent>`;
  const body = `
    <w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>R&amp;</w:t></w:r><w:r><w:t>D</w:t><w:tab/><w:t>é</w:t><w:br/></w:r>
      <w:del><w:r><w:delText>old</w:delText><w:tab/></w:r></w:del><w:ins><w:r><w:t>new</w:t></w:r></w:ins>
      <w:r><w:instrText>PAGE</w:instrText><w:footnoteReference w:id="2"/></w:r></w:p>
    <w:tbl><w:tr>${cell('a', 'b')}${cell('c')}</w:tr><w:tr>${cell('')}${cell('d')}</w:tr></w:tbl>
    <w:p><mc:AlternateContent><mc:Choice>${box}</mc:Choice><mc:Fallback>${box}</mc:Fallback></mc:AlternateContent></w:p>`;
  const footnotes = '<w:footnote w:id="2"><w:p><w:r><w:footnoteRef/><w:t> Source</w:t></w:r></w:p></w:footnote>';
  expect((await opened('A.DOCX', docx(body, { footnotes, header: paragraph('Draft') }))).text).toBe(
    'R&D\té\nnew[^2]\n| a b | c |\n|  | d |\nBox\n\n[Header]\nDraft\n\n[Footnotes]\n[^2]: Source',
  );
});

test('a DOCX file with embedded content says that it is left out', async () => {
  const file = docx(`${paragraph('Cover')}<w:altChunk r:id="r0"/>`, { aFChunk: 'Body' });
  expect(await extracted(file)).toMatchObject({ text: 'Cover', note: expect.stringContaining('altChunk') });
});

test('a PPTX file gives its slides in the order of the presentation, with their notes', async () => {
  const deck = zip(pptxParts([{ text: 'First', notes: 'Smile' }, { text: '' }, { text: 'Last' }]));
  expect((await extracted(deck)).text).toBe('[Slide 1]\nFirst\n\n[Notes]\nSmile\n\n[Slide 2]\n\n\n[Slide 3]\nLast');
});

const key = `<${'ab'.repeat(32)}>`;
const LOCK = `/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${key} /U ${key} >> /ID [${key} ${key}]`;
const JAPANESE = `/Subtype /Type0 /Encoding /UniJIS-UCS2-H
  /DescendantFonts [<< /Subtype /CIDFontType0 /BaseFont /Mincho /FontDescriptor << /FontName /Mincho >> >>]`;
const ENTITIES = `<!DOCTYPE d [<!ENTITY e "text">]><w:document>${paragraph('&e;')}</w:document>`;

test.each([
  ['scanned.pdf', () => pdf([PICTURE]), /probably scanned.*OCR/],
  ['locked.pdf', () => pdf([lines('Secret')], { trailer: LOCK }), /is encrypted/],
  ['cut.pdf', () => pdf([lines('Hello')]).subarray(0, 200), /is damaged/],
  ['garbled.pdf', () => pdf([GARBLED]), /is damaged/],
  ['japanese.pdf', () => pdf([lines('0B')], { font: JAPANESE }), /fonts cannot be decoded/],
  ['scanned.docx', () => docx('<w:p><w:r><w:drawing/></w:r></w:p>'), /only pictures, such as scanned pages/],
  ['embedded.docx', () => docx('<w:altChunk r:id="r0"/>', { aFChunk: 'Body' }), /altChunk.*opened and saved/],
  ['locked.docx', () => ole('EncryptedPackage'), /is encrypted/],
  ['locked-zip.docx', () => withHeader(8, 0x0008_0001), /is encrypted/],
  ['old.doc', () => ole('WordDocument'), /older Office format/],
  ['cut.docx', () => docx(paragraph('Hello')).subarray(0, 300), /is damaged/],
  ['checksum.docx', () => withHeader(16, 1), /is damaged .*checksum/],
  ['unclosed.docx', () => docx('<w:p>'), /is damaged \(word\/document.xml/],
  ['entities.docx', () => zip({ ...docxParts(''), [MAIN]: ENTITIES }), /is damaged .*undefined entity/],
  ['deep.docx', () => docx('<a>'.repeat(2000)), /more than 1000 levels/],
  ['huge.docx', () => withHeader(24, 501 * 2 ** 20), /unpacks to more than the limit of 500 MB/],
  ['lying.docx', () => withHeader(24, 1000, ' '.repeat(5e6)), /unpacks to more than it declares/],
  ['book.xlsb', () => zip({ '_rels/.rels': links([['officeDocument', 'xl/workbook.bin']]) }), /XLSB/],
  ['book.ods', () => zip({ 'META-INF/manifest.xml': '' }), /OpenDocument/],
  ['other.zip', () => zip({ 'a.txt': 'Hello' }), /not a DOCX, PPTX or XLSX/],
  ['picture.png', () => Buffer.from('89504e470d0a1a0a0000000d', 'hex'), /binary data/],
])('%s is refused, with the cause', async (_, make, cause) => {
  expect(await refusalOf(extracted(make()), 'Unreadable')).toMatch(cause);
});

test.each([
  ['empty.pdf', ''],
  ['text.pptx', 'Hello'],
  ['text.XLSX', 'a,b'],
])('%s is not what its name says, and the refusal names it', async (name, text) => {
  expect(await refusalOf(opened(name, text))).toContain(`Cannot read "${name}": it is damaged`);
});
