import type { Point } from '../rig/history.js';
import { MB, megabytes } from './table.js';

export type Curves = Record<'pawl' | 'floor' | 'aiSdk', Point[]>;

const SIZE = { width: 720, height: 340 };
const PLOT = { left: 56, right: 490, top: 44, bottom: 292 };
const LABEL_GAP = 18;

/** A page's theme need not be the system's, so the colours are mid-tones that show on white and on black alike. */
const INK = '#768390';
/** From the lowest curve to the highest. */
const SERIES = [
  { key: 'floor', label: 'No-op activities', colour: INK },
  { key: 'pawl', label: 'Pawl', colour: '#2f81f7' },
  { key: 'aiSdk', label: '@temporalio/ai-sdk', colour: '#d1600f' },
] as const;

/** Draws history size against steps, on linear axes. */
export function toSvg(curves: Curves): string {
  const points = Object.values(curves).flat();
  const xTicks = ticks(Math.max(...points.map(({ step }) => step)));
  const yTicks = ticks(Math.max(...points.map(({ bytes }) => bytes / MB)));
  const x = scale(xTicks, PLOT.left, PLOT.right);
  const y = scale(yTicks, PLOT.bottom, PLOT.top);

  let labelY = Number.POSITIVE_INFINITY;
  const series = SERIES.flatMap(({ key, label, colour }) => {
    const path = curves[key].map(({ step, bytes }) => `${x(step)},${y(bytes / MB)}`).join(' ');
    const lastBytes = curves[key].at(-1)?.bytes ?? 0;
    // Curves that end close together would have their labels overlap.
    labelY = Math.round(Math.min(y(lastBytes / MB) + 6, labelY - LABEL_GAP));
    return [
      `<polyline points="${path}" fill="none" stroke="${colour}" stroke-width="2.5" stroke-linejoin="round"/>`,
      `<text x="${PLOT.right + 10}" y="${labelY}" fill="${colour}" font-weight="600">${label}: ${megabytes(lastBytes)}</text>`,
    ];
  });

  const title = 'Workflow history, with a 4 KB tool result at each step';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${SIZE.width}" height="${SIZE.height}" viewBox="0 0 ${SIZE.width} ${SIZE.height}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="${INK}">`,
    `<title>${title}</title>`,
    `<text x="${PLOT.left}" y="22" font-size="15" font-weight="600">${title}</text>`,
    ...yTicks.flatMap((tick) => [
      `<path d="M${PLOT.left} ${y(tick)}H${PLOT.right}" stroke="${INK}" stroke-opacity="0.25"/>`,
      `<text x="${PLOT.left - 8}" y="${y(tick) + 4}" text-anchor="end">${tick} MB</text>`,
    ]),
    ...xTicks.map((tick) => `<text x="${x(tick)}" y="${PLOT.bottom + 20}" text-anchor="middle">${tick}</text>`),
    `<text x="${(PLOT.left + PLOT.right) / 2}" y="${PLOT.bottom + 40}" text-anchor="middle">Steps</text>`,
    ...series,
    '</svg>\n',
  ].join('\n');
}

/** At most six round numbers, from zero to `max` or just past it. */
function ticks(max: number): number[] {
  const magnitude = 10 ** Math.floor(Math.log10(max / 5));
  const gap = magnitude * ([1, 2, 5].find((factor) => factor * magnitude * 5 >= max) ?? 10);
  return Array.from({ length: Math.ceil(max / gap) + 1 }, (_, index) => Number((index * gap).toPrecision(3)));
}

function scale(axis: number[], from: number, to: number): (value: number) => number {
  return (value) => Math.round((from + ((to - from) * value) / Math.max(...axis)) * 10) / 10;
}
