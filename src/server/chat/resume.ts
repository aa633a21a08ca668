/** Gives a run the results of the calls that it handed over, so that it goes on from where it stood. */
import type { Message, Run } from '../../client/index.js';
import { rulesOf } from '../../core/pause-kinds.js';
import { isSameJson } from '../../json/values.js';
import type { Access } from '../access.js';
import { requireControl } from '../confine.js';
import { HttpError, invalid, unknownRun } from '../errors.js';
import { recordedEvents } from '../reading.js';
import type { AnswerFormat } from './form.js';
import { runIdOf, toHandedId } from './ids.js';

/** The stretch of a run that one completion tells of. */
export interface RunStretch {
  run: Run;
  /** The cursor after which it begins. */
  after?: string;
  /** The pauses that this request has answered. They stay open until a worker has judged the answers. */
  answered?: string[];
}

/** Gives nothing unless the last reply is one in which a run handed calls over. */
export async function resume(
  access: Access,
  messages: Message[],
  { user, form }: { user?: string; form: AnswerFormat },
): Promise<RunStretch | undefined> {
  const rest = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const results = rest.filter((message) => message.role === 'tool');
  const runId = runIdOf(results[0]?.callId ?? '');
  if (runId === undefined) return undefined;

  const { run, info } = await access.open(runId);
  // A backend may pass on messages that its user wrote, with the id of another user's call in them.
  if (user !== undefined && user !== info.user) throw unknownRun();
  await requireControl(access.identity, run);
  if (form.json && !isSameJson(form.json.schema, await run.internals.readAnswerSchema())) {
    throw invalid(
      `Run "${runId}" goes on with the format of its first request, and this one asks for another. ` +
        'Send the same "response_format" from the start, or ask for it once the agent has replied.',
    );
  }
  const events = await recordedEvents(run);
  const handed = events.flatMap((event) =>
    event.type === 'paused' && rulesOf(event.pause.kind).isRunByCaller ? event.pause : [],
  );
  const answers = results.map(({ callId, content }) => {
    const pause = handed.find((each) => toHandedId(runId, each.callId) === callId);
    if (pause) return { pause, content };
    throw invalid(`Run "${runId}" handed over no call "${callId}". Send its "tool_calls" back unchanged.`);
  });

  const answered = answers.map(({ pause }) => pause.id);
  const said = rest.filter((message) => message.role === 'user');
  if (said.some(({ attachments }) => attachments))
    throw invalid('Only text can follow tool results. Send images and files once the agent has replied.');
  // The words go first, so that the model reads them with the results. A retry finds the pauses closed.
  if (said.length > 0 && (await run.pending()).some(({ id }) => answered.includes(id)))
    await run.send(said.map(({ content }) => content).join('\n\n'));

  const outcomes = await Promise.all(
    answers.map(({ pause, content }) => run.submit(pause.id, { result: content, by: access.by })),
  );
  const rejected = outcomes.find(({ outcome }) => outcome === 'rejected');
  if (rejected) throw new HttpError(409, 'result_rejected', `Run "${runId}" refused a result. ${rejected.reason}`);

  const callId = answers[0]?.pause.callId;
  const reply = events.find((event) => event.type === 'model_reply' && event.calls.some(({ id }) => id === callId));
  return { run, after: reply?.cursor, answered };
}
