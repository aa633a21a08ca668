import type { Curves } from '../report/chart.js';
import type { Line } from '../report/table.js';
import type { Sizes } from '../sizes.js';

export type Row = (sizes: Sizes) => Promise<{ lines: Line[]; curves?: Curves }>;
