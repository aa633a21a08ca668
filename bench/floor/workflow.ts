import { continueAsNew, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Shape } from '../workload.js';

const { prepare, model, tool } = proxyActivities<Record<'prepare' | 'model' | 'tool', () => Promise<void>>>({
  startToCloseTimeout: '1 min',
});

/** Schedules the activities that Pawl does, in the same order, with no payloads. It returns how much it did. */
export async function floor(shape: Shape, done: Shape = { steps: 0, calls: 0 }): Promise<Shape> {
  if (done.steps === 0) await prepare();
  while (done.steps < shape.steps) {
    await model();
    done.calls += (await Promise.all(Array.from({ length: shape.calls }, () => tool()))).length;
    done.steps++;
    if (workflowInfo().continueAsNewSuggested) return continueAsNew<typeof floor>(shape, done);
  }
  await model();
  return done;
}
