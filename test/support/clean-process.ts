import { context, propagation, trace } from '@opentelemetry/api';
import { afterAll, vi } from 'vitest';
import './lean-sdk.js';
import { logs } from './logs.js';

// Test files take turns in one process, so that the SDKs load once. Each leaves it as it found it.
afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs();
  for (const api of [context, propagation, trace]) api.disable();
  logs.length = 0;
});
