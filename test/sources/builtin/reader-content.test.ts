import { describe, expect, test } from 'vitest';
import { docxParts, lines, links, paragraph, pdf, pptxParts, xlsxParts, xml, zip } from '../../support/documents.js';
import { extracted, refusalOf } from './reader-bench.js';

const bytes = (text: string) => Buffer.from(text, 'latin1');
/** 名前,都市 and 山田太郎,東京, as Excel saves them in Japan. */
const SHIFT_JIS = Buffer.from('96bc914f2c93738e730d0a8e52936391be98592c938c8b9e0d0a', 'hex');

describe('encodings', () => {
  test.for([
    ['windows-1252', bytes('name,sum\r\nH\xe9l\xe8ne,\x8012\r\nJos\xe9,\xa37'), 'name,sum\nHélène,€12\nJosé,£7'],
    ['windows-1251', bytes('\xe8\xec\xff;\xe3\xee\xf0\xee\xe4\r\n\xc8\xe2\xe0\xed;1'), 'имя;город\nИван;1'],
    ['shift_jis', SHIFT_JIS, '名前,都市\n山田太郎,東京\n'],
    ['shift_jis', Buffer.from('938c8b9e2cd4cfc0de0d0a91e58de32c8e52936391be9859', 'hex'), '東京,ﾔﾏﾀﾞ\n大阪,山田太郎'],
  ])('a CSV file in %s is read, with a note that names the guess', async ([label, data, text]) => {
    expect(await extracted(data)).toMatchObject({ text, note: expect.stringContaining(`read as ${label}`) });
  });

  test.for([
    ['<meta charset="shift_jis"><p>\x93\xfa', '日'],
    ['<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=ISO-8859-2"><p>\xb1', 'ą'],
    ['<?xml version="1.0" encoding="iso-8859-15"?><p>\xa4', '€'],
    ['<meta charset="windows-1250"><p>\xa3', 'Ł'],
    ['<meta charset="iso-8859-1"><p>\xa3 \x80', '£ €'],
    ['\xef\xbb\xbf<meta charset="shift_jis"><p>\xc3\xa9', 'é'],
  ])('a page is read by what it declares: %$', async ([html, text]) => {
    expect(await extracted(bytes(html), 'html')).toEqual({ text });
  });

  test('one bad byte does not cost a page the encoding that it declares', async () => {
    expect((await extracted(bytes('<meta charset="utf-8"><p>Caf\xc3\xa9 \xe9!'), 'html')).text).toBe('Café \ufffd!');
  });

  test("a server's charset outranks the page's, and what does not fit it gets a note", async () => {
    const page = bytes('<meta charset="windows-1252"><p>\xe9!');
    expect(await extracted(page, 'html', 'windows-1251')).toEqual({ text: 'й!' });
    expect(await extracted(page, 'html', 'utf-8')).toEqual({ text: '\ufffd!', note: expect.stringContaining('UTF-8') });
  });

  test.for([
    ['only mentions another encoding', 'Write <meta charset="shift_jis"> for 日本語.'],
    ['has its first accent far in', `${'a,b\n'.repeat(100_000)}é`],
    ['looks like UTF-7', 'a +AGE- b'],
  ])('UTF-8 that %s is left as it is', async ([, text]) => {
    expect(await extracted(Buffer.from(text))).toEqual({ text });
  });

  test('text with a stray NUL is refused by cause, and not read as UTF-16', async () => {
    expect(await refusalOf(extracted(Buffer.from('# Café\n\nZoë paid 12 € in Köln.\0\n')), 'Unreadable')).toMatch(
      /a NUL in it/,
    );
  });
});

test.for([
  ['<img src=a.png alt="Sales doubled">', '[Picture: Sales doubled]', 'Pictures are not read.'],
  ['a<img src=a.png>', 'a', 'Pictures are not read.'],
  ['a<img src=line.png alt="">', 'a', undefined],
  ['<svg><style>b{}</style><g><text>Q1</text><text>10</text></g></svg>', '[Picture: Q1 10]', 'Pictures are not read.'],
  ['<iframe src="/terms"></iframe>', '[Embedded: /terms]', 'Frames and embedded files are not read.'],
  ['a<video><source src=a.mp4></video>', 'a', 'Sound and video are not read.'],
  ['<del>100</del> 80', '~~100~~ 80', undefined],
  ['<input value=Zoe><input type=hidden value=token><input type=checkbox checked>', 'Zoe ☒', undefined],
  ['<select><option>a<option selected>b</select>', 'a\n☒ b', undefined],
])('the HTML %s is read or noted', async ([html, text, note]) => {
  const page = await extracted(Buffer.from(html), 'html');
  expect([page.text.trim(), page.note]).toEqual([text, note]);
});

describe('a DOCX file', () => {
  const word = (body: string, extras?) => extracted(zip(docxParts(body, extras)));
  const val = (name: string, value: string | number) => `<w:${name} w:val="${value}"/>`;
  const run = (text: string, settings = '') => `<w:r><w:rPr>${settings}</w:rPr><w:t>${text}</w:t></w:r>`;

  test('numbers its clauses by level, across other lists, and starts again where it is told to', async () => {
    const level = (at: number, style: string, text: string) =>
      `<w:lvl w:ilvl="${at}">${val('start', 1)}${val('numFmt', style)}${val('lvlText', text)}</w:lvl>`;
    const numbering = `
      <w:abstractNum w:abstractNumId="0">
        ${level(0, 'decimal', '%1.')}${level(1, 'decimal', '%1.%2')}${level(2, 'lowerRoman', '(%3)')}</w:abstractNum>
      <w:abstractNum w:abstractNumId="1">${level(0, 'upperLetter', 'Annex %1')}</w:abstractNum>
      <w:num w:numId="1">${val('abstractNumId', 0)}</w:num><w:num w:numId="2">${val('abstractNumId', 1)}</w:num>
      <w:num w:numId="3">${val('abstractNumId', 0)}<w:lvlOverride w:ilvl="0">${val('startOverride', 1)}</w:lvlOverride></w:num>`;
    const item = ([list, at, more = '']) =>
      `<w:p><w:pPr><w:numPr>${val('ilvl', at)}${val('numId', list)}</w:numPr>${more}</w:pPr>${more ? '' : run('x')}</w:p>`;
    const deleted = [1, 1, '<w:rPr><w:del/></w:rPr>'];
    const items = ['10', '11', deleted, '11', '12', '12', '20', '10', '11', '00', '30', '30'];
    const { text } = await word(items.map(item).join(''), { numbering });
    expect(text.replaceAll('\n', ',')).toBe('1. x,1.1 x,1.2 x,(i) x,(ii) x,Annex A x,2. x,2.1 x,x,1. x,2. x');
  });

  test('marks text that a named style raises, and a struck phrase once', async () => {
    const styles = `<w:style w:styleId="Up"><w:rPr>${val('vertAlign', 'superscript')}</w:rPr></w:style>
      <w:style w:styleId="Power">${val('basedOn', 'Up')}</w:style>`;
    const runs = [run('10'), run('6', val('rStyle', 'Power')), run(' a', '<w:strike/>'), run('b', '<w:strike/>')];
    const { text } = await word(`<w:p>${runs.join('')}${run(' c', val('strike', 0))}</w:p>`, { styles });
    expect(text).toBe('10^6 ~~ab~~ c');
  });

  test('gives the values of an older form, a link in a field and a watermark', async () => {
    const mark = (type: string, data = '') => `<w:r><w:fldChar w:fldCharType="${type}">${data}</w:fldChar></w:r>`;
    const field = (data: string) => `<w:p>${mark('begin', `<w:ffData>${data}</w:ffData>`)}${mark('end')}</w:p>`;
    const instruction = '<w:r><w:instrText> HYPERLINK "https://example.com/a" </w:instrText></w:r>';
    const body = [
      field(`<w:checkBox>${val('default', 0)}<w:checked/></w:checkBox>`),
      field(`<w:checkBox>${val('default', 0)}</w:checkBox>`),
      field(`<w:ddList>${val('result', 1)}${val('listEntry', 'No')}${val('listEntry', 'Yes')}</w:ddList>`),
      `<w:p>${mark('begin')}${instruction}${mark('separate')}${run('here')}${mark('end')}</w:p>`,
    ];
    const { text } = await word(body.join(''), { header: '<v:textpath string="DRAFT"/>' });
    expect(text).toBe('☒\n☐\nYes\nhere [https://example.com/a]\n\n[Header]\nDRAFT');
  });

  test('gives its charts and diagrams', async () => {
    const values = '<c:val><c:numLit><c:pt idx="1"><c:v>7</c:v></c:pt></c:numLit></c:val>';
    const chart = `<c:chart><c:plotArea><c:pieChart><c:ser>${values}</c:ser></c:pieChart></c:plotArea></c:chart>`;
    const { text } = await word(paragraph('a'), { chart, diagramData: paragraph('Step') });
    expect(text).toBe('a\n\n[Chart]\n| Series 1 |  | 7 |\n\n[Diagram]\nStep');
    expect(await refusalOf(word('', { chart: chart.replace('"1"', '"999999999"') }), 'Unreadable')).toMatch(/damaged/);
  });

  test.for([
    ['oleObject', 'Embedded files'],
    ['package', 'Embedded files'],
    ['video', 'Sound and video'],
    ['chartEx', 'waterfalls'],
    ['control', 'Form controls'],
  ])('notes a part of the type %s', async ([type, note]) => {
    expect((await word(paragraph('a'), { [type]: '' })).note).toContain(note);
  });

  test('shows where a symbol was', async () => {
    expect(await word(`<w:p><w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>${run('5')}</w:p>`)).toEqual({
      text: '\ufffd5',
      note: expect.stringContaining('symbols'),
    });
  });
});

test('a PPTX file gives its numbers, its comments and the text of its master, without the prompts', async () => {
  const line = (text: string, settings = '') => `<a:p>${settings}<a:r><a:t>${text}</a:t></a:r></a:p>`;
  const shape = (content: string, kind = '') => `<p:sp>${kind}<p:txBody>${content}</p:txBody></p:sp>`;
  const top = '<a:pPr><a:buAutoNum type="arabicPeriod" startAt="3"/></a:pPr>';
  const inner = '<a:pPr lvl="1"><a:buAutoNum type="alphaLcParenR"/></a:pPr>';
  const deck = zip({
    ...pptxParts([{ text: '' }]),
    'ppt/slides/slide1.xml': xml(
      'p:sld',
      shape(`${line('x', top)}${line('y', inner)}<a:p>${top}</a:p>${line('z', top)}`),
    ),
    'ppt/slides/_rels/slide1.xml.rels': links([
      ['comments', '../comments.xml'],
      ['slideLayout', '../layout.xml'],
    ]),
    'ppt/comments.xml': xml('p:cmLst', '<p:cm><p:text>Too high</p:text></p:cm><p:cm><p:text>Agreed</p:text></p:cm>'),
    'ppt/layout.xml': xml('p:sldLayout', shape(line('Click to edit'), '<p:ph/>')),
    'ppt/_rels/layout.xml.rels': links([['slideMaster', 'master.xml']]),
    'ppt/master.xml': xml('p:sldMaster', shape(line('Click to edit'), '<p:ph/>') + shape(line('Confidential'))),
  });
  expect((await extracted(deck)).text).toBe(
    '[Slide 1]\n3. x\na) y\n4. z\n\n[Comments]\nToo high\nAgreed\n\n[Slide master]\nConfidential',
  );
});

describe('an XLSX file', () => {
  const sheet = (rows: string, format?: string) => extracted(zip(xlsxParts(rows, format)));

  test.for([
    ['-5', '0;[Red]0', '5 (=-5)'],
    ['1', '&quot;Yes&quot;;;&quot;No&quot;', 'Yes (=1)'],
    ['1234000', '#,##0,', '1,234 (=1234000)'],
    ['12310000000', '0.00E+00', '1.23E+10 (=12310000000)'],
    ['1.1', '# ?/?', '1 1/9 (=1.1)'],
    ['2.5', 'General&quot; kg&quot;', '2.5 kg'],
    ['501', '@', '501'],
    ['10.004', '0.00', '10.00 (=10.004)'],
    ['0.0001', '0.00 &quot;m1&quot;', '0.00 m1 (=0.0001)'],
    ['5551234567', '(000) 000-0000', '(555) 123-4567'],
    ['1234567890123456789', '0', '1234567890123456789'],
    ['45323.75', 'yyyy-mm-dd', '2024-02-01 18:00:00'],
    ['45323.99999999999', 'yyyy-mm-dd hh:mm', '2024-02-02 00:00:00'],
    ['45323', '[$-411]ggge&quot;年&quot;m&quot;月&quot;d&quot;日&quot;', '2024-02-01'],
    ['0.00001736111111', 'mm:ss.0', '00:00:01.500'],
    ['-0.5', '[h]:mm', '-12:00:00'],
    ['20240201', 'yyyy-mm-dd', '20240201'],
    ['1.5', '0;0;0;0;0;[', '1.5'],
  ])('gives %s in the format %s as %s', async ([value, format, text]) => {
    const page = await sheet(`<row><c s="1"><v>${value}</v></c></row>`, format);
    expect(page.text).toBe(`[Sheet 1: A]\n1 | ${text} |`);
  });

  test('needs no references on its cells, and leaves out pronunciation guides', async () => {
    const cells =
      '<c/><c t="inlineStr"><is><t>東京</t><rPh><t>トウキョウ</t></rPh></is></c><c t="d"><v>2024-02-01</v></c>';
    expect((await sheet(`<row/><row>${cells}</row>`)).text).toBe('[Sheet 1: A]\n2 |  | 東京 | 2024-02-01 |');
  });

  test('keeps a far cell in its column, and refuses one past the last or one that has lost its text', async () => {
    expect((await sheet('<row><c r="XFD1"><v>1</v></c></row>')).text.match(/\|/g)).toHaveLength(16_385);
    expect(await refusalOf(sheet('<row><c r="XFE1"><v>1</v></c></row>'), 'Unreadable')).toMatch(
      /outside columns A to XFD/,
    );
    expect(await refusalOf(sheet('<row><c t="s"><v>3</v></c></row>'), 'Unreadable')).toMatch(
      /row 1 of sheet 1 has lost its text/,
    );
  });
});

describe('a PDF', () => {
  test.for([
    ['/Subtype /StrikeOut /QuadPoints [0 9 9 9 0 0 9 0]', /strike-outs over them, which are not read \(1 of 1\)/],
    ['/Subtype /FileAttachment /FS << /F (a.txt) >>', /Embedded files are not read/],
  ])('notes an annotation with %s', async ([annotation, note]) => {
    const page = `/Annots [<< ${annotation} /Rect [0 0 9 9] >>]`;
    expect((await extracted(pdf([lines('Pay 100')], { page }))).note).toMatch(note);
  });

  test('shows where a glyph has no letter', async () => {
    const font = '/Subtype /Type1 /BaseFont /Helvetica /Encoding << /Differences [63 /uni0003] >>';
    expect(await extracted(pdf([lines('a?b')], { font }))).toEqual({
      text: '[Page 1]\na\ufffdb',
      note: expect.stringContaining('font cannot be decoded'),
    });
  });
});
