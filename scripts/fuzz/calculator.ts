/**
 * Feeds the calculator seeded expressions, sound and mangled. Each must give a number or a `ToolError`, quickly, and
 * plain arithmetic must agree with JavaScript's. Usage: tsx scripts/fuzz/calculator.ts [seed] [runs]
 */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { calculate } from '../../src/sources/builtin/calculator/calculate.js';
import { ToolError } from '../../src/tools/public.js';

const [seed = 1, numRuns = 20_000] = process.argv.slice(2).map(Number);
const MAX_MS = 1_000;

const FUNCTIONS = 'abs floor ceil round sqrt cbrt exp ln log10 log2 sin cos tan asin acos atan'.split(' ');
const EDGES = '0 1 2 0.5 pi e (pi/2) 1e15 1e-15 9e999 1e-999 1e-60 (1-1e-59) (1+1e-39) 449 (7^999/3^999)'.split(' ');
const JUNK = [...'()+-*/^%!,.e×π$[]"\0😀', '**', '1e', '__proto__', 'constructor', ' '];

const { sound } = fc.letrec<{ sound: string }>((tie) => ({
  sound: fc.oneof(
    { maxDepth: 5 },
    fc.oneof(fc.constantFrom(...EDGES), fc.nat(999).map(String), fc.double({ noNaN: true }).map(String)),
    fc.tuple(tie('sound'), fc.constantFrom(...'+-*/%^'), tie('sound')).map((parts) => `(${parts.join('')})`),
    fc.tuple(fc.constantFrom('-', ...FUNCTIONS), tie('sound')).map(([name, x]) => `${name}(${x})`),
    fc.tuple(fc.constantFrom('min', 'log', 'round'), tie('sound'), tie('sound')).map(([f, x, y]) => `${f}(${x},${y})`),
    tie('sound').map((x) => `(${x})!`),
  ),
}));
const mangled = fc
  .tuple(sound, fc.nat(40), fc.nat(3), fc.constantFrom(...JUNK))
  .map(([text, at, cut, junk]) => text.slice(0, at) + junk + text.slice(at + cut));

let slowest = { ms: 0, text: '' };
fc.assert(
  fc.property(fc.oneof(sound, mangled), (text) => {
    const startMs = performance.now();
    try {
      assert.match(calculate(text.slice(0, 1_000)), /^-?\d+(\.\d+)?((e[+-]\d+)? \(approximate\))?$/);
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
    }
    const ms = performance.now() - startMs;
    if (ms > slowest.ms) slowest = { ms, text };
    assert.ok(ms < MAX_MS, `It took ${ms} ms.`);
  }),
  { seed, numRuns },
);

const SMOOTH = ['sqrt', 'cbrt', 'exp', 'log10', 'log2', 'sin', 'cos', 'tan', 'atan', 'floor', 'ceil'] as const;
fc.assert(
  fc.property(fc.constantFrom(...SMOOTH), fc.integer({ min: 1, max: 100_000 }), (name, n) => {
    const [actual, expected] = [Number.parseFloat(calculate(`${name}(${n}/1024)`)), Math[name](n / 1024)];
    assert.ok(Math.abs(actual - expected) <= 1e-12 * Math.abs(expected), `${actual} is not ${expected}.`);
  }),
  { seed, numRuns: Math.ceil(numRuns / 10) },
);

console.log(
  `Seed ${seed}: ${numRuns} expressions passed. The slowest took ${Math.round(slowest.ms)} ms: ${slowest.text}`,
);
