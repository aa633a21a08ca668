import { heartbeat } from '@temporalio/activity';
import type { Activities } from '../core/protocol.js';
import { callModel } from './call-model.js';
import { checkAnswer } from './check-answer.js';
import { checkCall } from './check-call.js';
import type { Host } from './host.js';
import { notify } from './notify.js';
import { prepare } from './prepare.js';
import { runTool } from './run-tool.js';

const HEARTBEAT_INTERVAL_MS = 1_000;

export function createActivities(host: Host): Activities {
  /** Heartbeats cover the whole of every activity. They are how a dead worker is noticed and a cancel arrives. */
  function beating<Input, Output>(
    activity: (host: Host, input: Input) => Promise<Output>,
  ): (input: Input) => Promise<Output> {
    return async (input) => {
      const timer = setInterval(heartbeat, HEARTBEAT_INTERVAL_MS);
      try {
        return await activity(host, input);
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
    'pawl.notify': beating(notify),
  };
}
