import { defineConfig } from 'vitest/config';

const timeouts = { testTimeout: 120_000, hookTimeout: 120_000, maxConcurrency: 12 };
const withServer = { ...timeouts, globalSetup: 'test/support/global-setup.ts' };
const withCleanEnv = { setupFiles: 'test/support/clean-env.ts' };
// With Node's 16 MB for new objects, a quarter of a worker's time goes to collecting garbage.
const sharing = {
  execArgv: ['--max-semi-space-size=64'],
  ...withServer,
  isolate: false,
  experimental: { fsModuleCache: true },
  setupFiles: [withCleanEnv.setupFiles, 'test/support/clean-process.ts'],
};

const SYSTEM = ['test/**/*.system.test.ts'];

export default defineConfig({
  test: {
    // Suites wait much for Temporal's timers, but three keep two cores busy. More only stretch every delay.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: [...SYSTEM, 'test/{chaos,fleet,interop,live,package,upgrade}/**'],
          ...sharing,
        },
      },
      { test: { name: 'system', include: SYSTEM, ...sharing, maxConcurrency: 6 } },
      { test: { name: 'chaos', include: ['test/chaos/full.test.ts'], ...withCleanEnv } },
      { test: { name: 'fleet', include: ['test/fleet/*.test.ts'], ...withCleanEnv } },
      { test: { name: 'interop', include: ['test/interop/*.test.ts'], ...withServer, ...withCleanEnv } },
      { test: { name: 'live', include: ['test/live/*.test.ts'], ...withServer } },
      {
        test: {
          name: 'package',
          include: ['test/package/*.test.ts'],
          ...timeouts,
          testTimeout: 600_000,
          ...withCleanEnv,
        },
      },
      {
        test: {
          name: 'upgrade',
          include: ['test/upgrade/*.test.ts'],
          globalSetup: 'test/upgrade/first-release.ts',
          ...timeouts,
          testTimeout: 60_000,
          ...withCleanEnv,
        },
      },
    ],
  },
});
