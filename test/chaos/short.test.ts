import { chaosTest } from './harness.js';

chaosTest({
  runs: 18,
  faults: { kill: 2, longFreeze: 1, serverKill: 1 },
  timeoutMs: 240_000,
  atLeast: {
    kills: 2,
    longFreezes: 1,
    serverKills: 1,
    rateLimits: 1,
    serverErrors: 1,
    brokenStreams: 2,
    retried: 1,
    submitted: 1,
    lookedUp: 1,
    denied: 1,
    rollovers: 10,
  },
});
