/** What Temporal's UI says of a run. Changing these words does not affect replay. */
import { workflowInfo } from '@temporalio/workflow';
import { type Pause, SIGNAL_FOR } from '../core/pause.js';
import type { Ending } from '../core/result.js';
import type { Progress } from '../protocol/carried.js';
import { markdownCode, preview } from '../text/fit.js';

/** Temporal allows details 20,000 bytes. */
const MAX_PAUSES_SHOWN = 4;
const MAX_PREVIEW_LENGTH = 600;

const AWAITED: Record<Pause['kind'], string> = {
  approval: 'approval of',
  unknown_outcome: 'the outcome of',
  client_tool: 'the caller to run',
  question: 'an answer to',
  sign_in: 'a sign-in for',
};

export const AT_REST = 'Waiting for the next `message` signal. The `close` signal ends the conversation.';

export function describeRun({ segment, title, scope }: Progress, pauses: Pause[], complaint?: string): string {
  const rootId = scope.lineage?.rootId;
  return [
    // Temporal shows the summary only on a run's first execution.
    segment > 0 &&
      `${title} This is execution ${segment + 1} of the run, which begins one when it rolls over or is resumed.`,
    pauses.length === 0 && 'Working. Nothing is waiting for a person.',
    complaint && `**Note:** ${quote(complaint)}`,
    ...(rootId === undefined
      ? describePauses(pauses)
      : [`This is a sub-agent. Its pauses are answered on ${quote(rootId)}.`]),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function labelPause({ kind, tool }: Pause): string {
  return `Waiting for ${AWAITED[kind]} ${tool}`;
}

export function describeEnding({ status, error }: Ending): string {
  return `Ended with the status \`${status}\`.${error ? ` ${quote(error.message)}` : ''}`;
}

function describePauses(pauses: Pause[]): string[] {
  const hidden = pauses.length - MAX_PAUSES_SHOWN;
  const shown = pauses.slice(0, MAX_PAUSES_SHOWN).flatMap(describePause);
  return hidden > 0 ? [...shown, `${hidden} more calls are waiting. \`pawl show\` lists them all.`] : shown;
}

function describePause(pause: Pause): string[] {
  const { id } = pause;
  const whose = pause.via ? ` of the sub-agent ${markdownCode(pause.via.agent)}` : '';
  const call = `${markdownCode(pause.tool)}${whose} with ${quote(JSON.stringify(pause.input))}`;
  switch (pause.kind) {
    case 'approval':
      return [
        `**Waiting for approval** to run ${call}${pause.expiresAt ? `, until ${pause.expiresAt}` : ''}.`,
        'Answer with the `approval` signal. To deny, send `"approved":false` and a `"reason"`.',
        command(pause, { id, approved: true, by: 'your name' }),
      ];
    case 'unknown_outcome':
      return [
        `**Waiting to learn the outcome** of ${call}. It runs again only if you say so. ${quote(pause.reason)}`,
        `Look it up by its idempotency key, \`${pause.idempotencyKey}\`, and answer with the \`submit\` signal. ` +
          'If it did not take effect, send an `"error"` or `"retry":true` in place of the `"result"`.',
        command(pause, { id, result: 'what happened', by: 'your name' }),
      ];
    case 'client_tool':
      return [
        `**Waiting for the caller** to run ${call}.`,
        'Answer with the `submit` signal. If it failed, send an `"error"` in place of the `"result"`.',
        command(pause, { id, result: 'what it returned' }),
      ];
    case 'question':
      return [
        `**Waiting for an answer** to ${quote(JSON.stringify(pause.input))}.`,
        'Answer with the `submit` signal.',
        command(pause, { id, result: 'your answer', by: 'your name' }),
      ];
    case 'sign_in':
      return [
        `**Waiting for the user to sign in** to ${markdownCode(pause.provider)} for ${call}, until ${pause.expiresAt}.`,
        'The link is in the pause, and is for that user alone. To give up, send the `approval` signal.',
        command(pause, { id, approved: false, by: 'your name' }),
      ];
  }
}

function command({ kind }: Pause, payload: object): string {
  const { namespace, workflowId } = workflowInfo();
  const lines = [
    `temporal workflow signal --name ${SIGNAL_FOR[kind]} \\`,
    `-n ${shellWord(namespace)} -w ${shellWord(workflowId)} --input \\`,
    shellWord(JSON.stringify(payload, null, 2)),
  ];
  // Unlike a fenced block, an indented one cannot be closed by what it holds.
  return lines.join('\n').replace(/^/gm, '    ');
}

function shellWord(text: string): string {
  return /^[\w.:/@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

function quote(text: string): string {
  return markdownCode(preview(text, MAX_PREVIEW_LENGTH));
}
