/** Each file in reader-files was saved by the program that it is named for. */
import { readFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { extracted } from './reader-bench.js';

const read = async (name: string) => extracted(await readFile(new URL(`reader-files/${name}`, import.meta.url)));

describe.for(['openpyxl.xlsx', 'openpyxl-1904.xlsx', 'libreoffice.xlsx'])('%s', (name) => {
  test('gives each value rightly', async () => {
    const rows = (await read(name)).text.split('\n').map((line) => line.split(' | ').slice(1, 3));
    expect(Object.fromEntries(rows)).toMatchObject({
      date: '2024-02-01',
      'eu date': '2024-02-01',
      month: '2024-02-01',
      stamp: '2024-02-01 13:05:09',
      time: '09:30:00',
      span: '37:30:00',
      percent: '12.5%',
      'rounded percent': '12% (=0.12345)',
      id: '123456789012345',
      'text id': '1234567890123456789',
      zip: '00501',
      'text zip': '00501',
      money: '(1,234.50 €)',
      acct: '$1,234.50',
      rounded: '1,234.57 (=1234.567)',
      thousands: '1,235 (=1234567)',
      float: '0.3',
      bool: 'TRUE',
      lines: 'a\\|b c',
      blanked: '5',
    });
  });

  test('keeps cells in their columns, and tells what is hidden', async () => {
    const { text } = await read(name);
    expect(text).toContain('[Sheet 1: Orders]\n1 | kind | value | gap | end |\n2 | date | 2024-02-01 |  | x |\n');
    expect(text).toContain('\n4 (hidden) | stamp |');
    expect(text).toContain('\n30 |  |  | far |\n32 | merged |  |  | after |\nHidden columns: D\n');
    expect(text).toContain('[Sheet 2 (hidden): Rates]\n1 | Q | Sales |\n2 | Q1 | 10 |\n3 | Q2 | 20.5 |');
  });

  test('gives links, headers and comments, and notes a picture and a number that lost digits', async () => {
    const { text, note } = await read(name);
    expect(text).toContain('Link in A3: https://example.com/a\nHeader: Confidential\n\n[Comments]\nA2: Check this');
    expect(text).toMatch(/id19 \| 1\.2345678901234\d+e\+0?18 /i);
    expect(note).toMatch(/keep 15 digits.*Pictures are not read \(sheet 1\)/);
  });
});

test('formulas and charts give the values that were saved with them', async () => {
  const { text, note } = await read('libreoffice.xlsx');
  for (const cells of ['formula | 0.25', 'error | #DIV/0!', 'strf | ab', 'empty f | ']) {
    expect(text).toContain(`| ${cells} |`);
  }
  expect(text).toContain('[Chart]\nSales by quarter\n|  | Q1 | Q2 |\n| Sales | 10 | 20.5 |');
  expect(note).not.toContain('without');
});

test('formulas and charts that were saved without values say so', async () => {
  const { text, note } = await read('openpyxl.xlsx');
  expect(text).toContain('| formula | =B7*2 |');
  expect(text).toContain("| ='Rates'!B1 | ='Rates'!$B$2:$B$3 |");
  expect(note).toMatch(/Formulas that were saved without a result.*chart that was saved without its values/);
});

test('the 0 that a library saves for every formula is not taken for its result', async () => {
  expect(await read('xlsxwriter.xlsx')).toEqual({
    text: [
      '[Sheet 1: Data]\n1 | a | 1 | 10^6 |\n2 | b | 2 | a b_x000D_ |\n3 |  | =SUM(B1:B2) |',
      '[Shapes]\nBox text',
      '[Sheet 2: Plot]\n',
      '[Chart]\n| x | 1 | 2 |\n| S | 1 | 2 |',
    ].join('\n\n'),
    note: expect.stringContaining('without a result'),
  });
});

test('a deck gives the data of its charts, and marks a hidden slide', async () => {
  expect(await read('python-pptx.pptx')).toEqual({
    text: [
      '[Slide 1]\nResults',
      '[Chart]\nShare\nAxis: of market\n|  | North | South | West |\n| 2023 | 10.0% |  | 30.0% |\n| 2024 | 15.0% | 25.0% | 35.0% |',
      '[Slide 2 (hidden)]\nHidden\nlink [https://example.com/p]\n[Picture: p.png]',
      '[Chart]\n|  | 2024-01-01 | 2024-02-01 |\n| n | 1 | 2 |',
      '[Chart]\n|  | EU |  | US |\n|  | a | b | a | b |\n| n | 1 | 2 | 3 | 4 |',
      '[Chart]\n| x | 1 |\n| A | 2 |\n| x | 5 |\n| B | 6 |',
    ].join('\n\n'),
    note: 'Pictures are not read (slide 2).',
  });
});

test('a DOCX file gives its automatic numbers, its links and what is struck out', async () => {
  expect(await read('libreoffice.docx')).toEqual({
    text: '1. One\na. Sub\nb. Sub2\n2. Two\nSee this [https://example.com/d]\nVII. Seven',
  });
  expect(await read('python-docx.docx')).toEqual({
    text: 'Terms\n1. First\n2. Second\n* Point\nPrice ~~100~~ 80 secret',
    note: 'Pictures are not read.',
  });
});

test('a PDF gives the values of its form, its comments and its links', async () => {
  expect(await read('reportlab-form.pdf')).toEqual({
    text: [
      '[Page 1]\nName:\n[Comment] Sticky note\n[Link] https://example.com/x',
      '[Field] name: Zoe Smith\n[Field] agree: ☒\n[Field] spam: ☐\n[Field] plan: gold\n[Field] c: Beta',
    ].join('\n'),
    note: 'Pictures are not read.',
  });
});

test('Arabic that is drawn letter by letter from the left comes in reading order', async () => {
  expect((await read('chromium-arabic.pdf')).text.split('\n')).toEqual([
    '[Page 1]',
    'سلام',
    'السلام عليكم في 123 دولار',
    'He said مع السلامة and left.',
    'الاسم السعر',
  ]);
});

test('Arabic whose font has one glyph for lam and alef comes with a note on its order', async () => {
  const { text, note } = await read('libreoffice-arabic.pdf');
  expect(text).toContain(' في 123 ');
  expect(note).toMatch(/letters and words may be out of order \(1 of 1\)/);
});
