import { chaosTest } from './harness.js';

chaosTest({
  runs: 200,
  faults: { kill: 6, longFreeze: 4, shortFreeze: 2, serverKill: 2, serverStop: 2 },
  timeoutMs: 900_000,
  atLeast: {
    kills: 6,
    freezes: 6,
    longFreezes: 4,
    serverRestarts: 4,
    serverKills: 2,
    rateLimits: 20,
    serverErrors: 20,
    brokenStreams: 40,
    faultyFormats: 3,
    retried: 10,
    begunAgain: 5,
    submitted: 5,
    lookedUp: 5,
    denied: 40,
    stored: 20,
    rollovers: 150,
  },
});
