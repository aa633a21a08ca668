import { scriptedModel } from 'pawl/testing';

interface Package {
  name: string;
  version: string;
  license: string;
}

/** Takes the steps that a real model would, from the tools' real results. */
export const scriptedAuditor = scriptedModel(({ messages }) => {
  const results = messages.filter((message) => message.role === 'tool');
  const last = results.at(-1);
  if (!last) return { calls: [{ name: 'list_dependencies' }] };
  if (last.isError) return `I saved no report. ${last.content}`;
  if (last.name === 'list_dependencies') {
    const names: string[] = JSON.parse(last.content);
    return { calls: names.map((name) => ({ name: 'read_package', input: { name } })) };
  }

  const packages = results
    .filter(({ name, isError }) => name === 'read_package' && !isError)
    .map(({ content }): Package => JSON.parse(content));
  if (last.name === 'read_package') {
    const rows = packages.map(({ name, version, license }) => `| ${name} | ${version} | ${license} |\n`);
    const markdown = `| Package | Version | Licence |\n|---|---|---|\n${rows.join('')}`;
    return { calls: [{ name: 'write_report', input: { markdown } }] };
  }
  const licences = [...new Set(packages.map(({ license }) => license))].sort();
  return `The ${packages.length} dependencies use these licences: ${licences.join(', ')}. ${last.content}`;
});
