import { ApplicationFailure, heartbeat, log } from '@temporalio/activity';
import { PawlError } from '../core/errors.js';
import type { Activities } from '../core/protocol.js';
import { archive } from './archive.js';
import { callModel } from './call-model.js';
import { checkAnswer } from './check-answer.js';
import { checkCall } from './check-call.js';
import { compact } from './compact.js';
import type { Host } from './host.js';
import { lookUp } from './look-up.js';
import { notify } from './notify.js';
import { prepare } from './prepare.js';
import { runTool } from './run-tool.js';

const HEARTBEAT_INTERVAL_MS = 1_000;
const LATE_BEAT_MS = 5_000;

export function createActivities(host: Host): Activities {
  /** Heartbeats cover the whole of every activity. They are how a dead worker is noticed and a cancel arrives. */
  function beating<Input, Output>(
    activity: (host: Host, input: Input) => Promise<Output>,
  ): (input: Input) => Promise<Output> {
    return async (input) => {
      const timer = startBeating();
      try {
        return await activity(host, input);
      } catch (error) {
        // Temporal would record the class's name, where the code says more.
        throw error instanceof PawlError ? ApplicationFailure.retryable(error.message, error.code) : error;
      } finally {
        clearInterval(timer);
      }
    };
  }

  return {
    'pawl.prepare': beating(prepare),
    'pawl.callModel': beating(callModel),
    'pawl.checkCall': beating(checkCall),
    'pawl.runTool': beating(runTool),
    'pawl.checkAnswer': beating(checkAnswer),
    'pawl.lookUp': beating(lookUp),
    'pawl.compact': beating(compact),
    'pawl.archive': beating(archive),
    'pawl.notify': beating(notify),
  };
}

function startBeating(): NodeJS.Timeout {
  let lastMs = performance.now();
  return setInterval(() => {
    const gapMs = Math.round(performance.now() - lastMs);
    if (gapMs > LATE_BEAT_MS)
      log.warn(`The event loop was blocked for ${gapMs} ms. At ten seconds, Temporal takes the worker for dead.`);
    lastMs = performance.now();
    heartbeat();
  }, HEARTBEAT_INTERVAL_MS);
}
