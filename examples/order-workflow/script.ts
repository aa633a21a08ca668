import { scriptedModel } from 'pawl/testing';

/** Takes the steps that a real model would, from the tools' real results. */
export const scriptedSubstitutes = scriptedModel(({ messages }) => {
  const [listed, changed] = messages.filter((message) => message.role === 'tool');
  if (!listed) return { calls: [{ name: 'list_stock' }] };
  if (changed) return changed.content;
  const stock: string[] = JSON.parse(listed.content);
  return { calls: [{ name: 'substitute', input: { item: stock.find((item) => item.endsWith('kettle')) } }] };
});
