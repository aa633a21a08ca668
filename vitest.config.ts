import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/live/**'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/clean-env.ts',
    // Most suites spend their time waiting for Temporal's timers.
    maxWorkers: 3,
    testTimeout: 90_000,
    hookTimeout: 180_000,
  },
});
