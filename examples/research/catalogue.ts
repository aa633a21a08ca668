/** An MCP server on stdio. It stands in for that of your wiki or search engine. */
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const DOCUMENTS = [
  { path: 'outage-review.md', topics: ['outage', 'cause', 'checkout'] },
  { path: 'quarterly-report.html', topics: ['outage', 'cost', 'revenue'] },
];

function search(query: string): string[] {
  const scoreOf = (topics: string[]): number => topics.filter((topic) => query.toLowerCase().includes(topic)).length;
  return DOCUMENTS.filter(({ topics }) => scoreOf(topics) > 0)
    .sort((a, b) => scoreOf(b.topics) - scoreOf(a.topics))
    .map(({ path }) => path);
}

serveStdio(() => {
  const server = new McpServer({ name: 'catalogue', version: '1.0.0' });
  server.registerTool(
    'search_library',
    {
      description: 'Find documents by topic. It gives their paths, the best first.',
      inputSchema: z.object({ query: z.string() }),
      annotations: { readOnlyHint: true },
    },
    ({ query }) => ({ content: [{ type: 'text', text: JSON.stringify(search(query)) }] }),
  );
  return server;
});
