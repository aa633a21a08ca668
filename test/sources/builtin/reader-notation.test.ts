import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { htmlToText } from '../../../src/sources/builtin/parser/html-text.js';
import { extractOffice } from '../../../src/sources/builtin/parser/office/office.js';
import { extractPdf } from '../../../src/sources/builtin/parser/pdf/pdf.js';
import { docxParts, paragraph, pdf, pptxParts, xml, zip } from '../../support/documents.js';

const wordText = async (body: string) => (await extractOffice(zip(docxParts(body)))).text;
const run = (text: string, settings = '') => `<w:r><w:rPr>${settings}</w:rPr><w:t>${text}</w:t></w:r>`;
const UP = '<w:vertAlign w:val="superscript"/>';
const DOWN = '<w:vertAlign w:val="subscript"/>';
const m = (name: string, ...parts: string[]) =>
  `<m:${name}>${parts.map((part) => (part.startsWith('<') ? part : `<m:r><m:t>${part}</m:t></m:r>`)).join('')}</m:${name}>`;
const HALF = m('f', m('num', '1'), m('den', '2'));

test.for([
  ['5<sup>2</sup> and H<sub>2</sub>O', '5^2 and H_2O'],
  ['10<sup>-6</sup> x<sup>n+1</sup> 2<sup>2<sup>3</sup></sup>', '10^(-6) x^(n+1) 2^(2^3)'],
  ['<b>5<sup>2</sup></b><i>3</i>', '5^(2)3'],
  ['1<sup>st</sup> Pawl<sup>®</sup><sup></sup> 9<sup><a href="/n">[2]</a></sup>', '1st Pawl® 9[2] [/n]'],
  ['10<span style="color:red;vertical-align: super">6</span>', '10^6'],
  ['3<sup>1</sup>/<sub>2</sub>', '3 1/2'],
  ['<math><mfrac> <mn>1</mn> <mn>2</mn> </mfrac><annotation>half</annotation></math>', '1/2'],
  ['<math><msup><mn>5</mn><mn>2</mn></msup><mo>+</mo><msqrt><mn>4</mn></msqrt></math>', '5^2+√(4)'],
  ['<ul><li>a<ul><li>b<li>c</ul><li>d</ul><menu><li>1<li>2</menu>', '* a\n   * b\n   * c\n * d\n\n1\n2'],
  ['a<button>1</button><button>2</button>b', 'a 1 2 b'],
  ['1<address>2</address>3<figure>4</figure>5<details>6</details>7', '1\n2\n3\n4\n5\n6\n7'],
  ['<table><tr><td colspan=2>a<td>b<tr><td>1<td>2<td>3</table>', 'a |  | b | \n1 | 2 | 3 |'],
  ['<table><tr><td rowspan=2>a<td>b<tr><td>c<tr><td>d<td>e</table>', 'a | b | \n | c | \nd | e |'],
])('the HTML %s keeps its meaning', async ([html, text]) => {
  expect((await htmlToText(html)).trim()).toBe(text);
});

test.for([
  ['10^6 m', run('10') + run('6', UP) + run(' m')],
  ['10^(-12)', run('10') + run('-1', UP) + run('2', UP)],
  ['H_2O', run('H') + run('2', DOWN) + run('O')],
  ['5^(2)3', run('5') + run('2', UP) + run('3')],
  ['106', run('10') + run('6', `<w:rPrChange><w:rPr>${UP}</w:rPr></w:rPrChange>`)],
  ['9[^1]', `${run('9')}<w:r><w:rPr>${UP}</w:rPr><w:footnoteReference w:id="1"/></w:r>`],
  ['3 1/2', run('3') + run('1', UP) + run('/') + run('2', DOWN)],
  ['1/2', m('oMath', HALF)],
  ['3 1/2', m('oMath', '3', HALF)],
  ['3 1/2', run('3') + m('oMath', HALF)],
  ['(1/2)x', m('oMath', HALF, 'x')],
  ['(a+b)/(1/2)', m('oMath', m('f', m('num', 'a+b'), m('den', HALF)))],
  ['(1+x)^2', m('oMath', m('sSup', m('e', m('d', m('e', '1+x'))), m('sup', '2')))],
  ['2√(3)', m('oMath', '2', m('rad', m('deg'), m('e', '3')))],
  ['(8^(1/3))', m('oMath', m('rad', m('deg', '3'), m('e', '8')))],
  ['∑_1^9 k', m('oMath', m('nary', m('naryPr', '<m:chr m:val="∑"/>'), m('sub', '1'), m('sup', '9'), m('e', 'k')))],
  ['1, 2; 3, 4', m('oMath', m('m', m('mr', m('e', '1'), m('e', '2')), m('mr', m('e', '3'), m('e', '4'))))],
])('a DOCX file gives %s', async ([text, content]) => {
  expect(await wordText(`<w:p>${content}</w:p>`)).toBe(text);
});

const cell = (text: string, span = 1) =>
  `<w:tc><w:tcPr><w:gridSpan w:val="${span}"/></w:tcPr>${paragraph(text)}</w:tc>`;

test('cells of a DOCX file stay in their columns', async () => {
  const late = `<w:trPr><w:gridBefore w:val="1"/></w:trPr>${cell('c', 2)}`;
  expect(await wordText(`<w:tbl><w:tr>${cell('a', 2)}${cell('b')}</w:tr><w:tr>${late}</w:tr></w:tbl>`)).toBe(
    '| a |  | b |\n|  | c |  |',
  );
});

test('padding stops at column 100', async () => {
  expect((await wordText(`<w:tr>${cell('a', 1e9)}${cell('b', 1e9)}</w:tr>`)).match(/\|/g)).toHaveLength(102);
  expect((await htmlToText('<tr><td colspan=999999999>a<td colspan=999999999>b')).match(/\|/g)).toHaveLength(101);
});

test('a PPTX file keeps its exponents, equations and columns', async () => {
  const text = (content: string, baseline = 0) => `<a:r><a:rPr baseline="${baseline}"/><a:t>${content}</a:t></a:r>`;
  const slide = `<a:p>${text('10')}${text('6', 30_000)}${text(' CO')}${text('2', -25_000)}</a:p>
    <a:p>${m('oMath', HALF)}</a:p>
    <a:tr><a:tc gridSpan="2">${text('a')}</a:tc><a:tc hMerge="1"/><a:tc>${text('b')}</a:tc></a:tr>`;
  const deck = zip({ ...pptxParts([{ text: '' }]), 'ppt/slides/slide1.xml': xml('p:sld', slide) });
  expect((await extractOffice(deck)).text).toBe('[Slide 1]\n10^6 CO_2\n1/2\n| a |  | b |');
});

test('a PDF keeps its scripts, and small text on the line is not one', async () => {
  const show = (text: string, size = 10, rise = 0) => `/F1 ${size} Tf ${rise} Ts (${text}) Tj `;
  const first = show('10') + show('6', 7, 4) + show(' of H') + show('2', 7, -2) + show('O');
  const page = deflateSync(`BT 14 TL 40 760 Td ${first} T* ${show('A') + show('BC', 7)} T* ${show('Note', 7)} ET`);
  expect((await extractPdf(pdf([page]))).text).toBe('[Page 1]\n10^6 of H_2O\nABC\nNote');
});
