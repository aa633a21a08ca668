import type { Run } from './run.js';

export const reachOf = (run: Run): Run['internals'] => run.internals;
