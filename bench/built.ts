/** Under tsx, `pawl` resolves to the sources. The benchmark measures what ships, so it loads the build's entry points. */
const load = (entry: string) => import(new URL(`../dist/${entry}`, import.meta.url).href);

export const loadPawl = (): Promise<typeof import('pawl')> => load('index.js');
export const loadClient = (): Promise<typeof import('pawl/client')> => load('client/index.js');
export const loadWorker = (): Promise<typeof import('pawl/worker')> => load('worker/index.js');
export const loadTesting = (): Promise<typeof import('pawl/testing')> => load('testing/index.js');
export const loadServer = (): Promise<typeof import('pawl/server')> => load('server/index.js');
