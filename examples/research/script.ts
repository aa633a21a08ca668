import { scriptedModel } from 'pawl/testing';

const QUESTIONS = ['What was the cause of the March outage?', 'What did the March outage cost?'];

/** Takes the steps that a real model would, as the lead or as a researcher, from the tools' real results. */
export const scriptedTeam = scriptedModel(({ tools, messages }) => {
  const results = messages.filter((message) => message.role === 'tool').map(({ content }) => content);
  if (tools.some(({ name }) => name === 'researcher')) {
    if (results.length > 0) return results.join(' ');
    return { calls: QUESTIONS.map((input) => ({ name: 'researcher', input: { input } })) };
  }

  const [found, opened] = results;
  if (!found) return { calls: [{ name: 'search_library', input: { query: messages[0]?.content } }] };
  const [path]: string[] = JSON.parse(found);
  if (!opened) return { calls: [{ name: 'reader', input: { action: 'open', path } }] };
  const { text }: { text: string } = JSON.parse(opened);
  return `${text.trim().split('\n').at(-1)} [${path}]`;
});
