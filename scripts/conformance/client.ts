/** The client that the official suite drives. It calls every tool of the server whose URL it is given. */
import { mcpTools } from '../../src/index.js';
import { callTool } from '../../src/testing/call-tool.js';

const source = mcpTools({ mcpServers: { suite: { url: process.argv.at(-1) } } });
try {
  for (const connector of source.connectors) {
    for (const tool of await connector.operations()) {
      const { content, isError } = await callTool(tool, tool.name === 'add_numbers' ? { a: 2, b: 3 } : {});
      console.log(`${tool.name}: ${content}`);
      if (isError) process.exitCode = 1;
    }
  }
} finally {
  await source.close();
}
