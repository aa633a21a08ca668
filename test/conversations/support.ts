import { testAgent } from '../support/harness.js';

/** Answers with all that the user has said, as the model was sent it. */
export const parrot = ({ messages }) =>
  messages
    .filter(({ role }) => role === 'user')
    .map(({ content }) => content)
    .join('|');

/** Makes the calls that the newest message names, such as "call pay", and then answers as `parrot` does. */
export function obedient({ messages }) {
  const { role, content } = messages.at(-1);
  const [word, ...names] = content.split(' ');
  return role === 'user' && word === 'call' ? { calls: names.map((name) => ({ name })) } : parrot({ messages });
}

export async function openChat(bench, options = {}) {
  const worker = await bench.host(testAgent({ ...(!options.model && { script: obedient }), ...options }));
  return Object.assign(chatOn(bench), { worker });
}

export const chatOn = (bench, pawl = bench.pawl) => pawl.session('tester', bench.settings.taskQueue);

export const ask = async (chat, input, options?) => (await chat.send(input, options)).result();
