/** A worker or an HTTP server to be killed. */
const { ROLE, TASK_QUEUE: taskQueue } = process.env;

if (ROLE === 'worker') {
  const [{ agent }, { startWorker }] = await Promise.all([
    import('../../dist/index.js'),
    import('../../dist/worker/index.js'),
  ]);
  await startWorker({ agents: [agent({ name: 'tester' })], taskQueue });
  console.log('ready polling');
} else {
  const [{ connect }, { serve }] = await Promise.all([
    import('../../dist/client/index.js'),
    import('../../dist/server/index.js'),
  ]);
  const { url } = await serve({ pawl: await connect({ taskQueue }), port: 0, agents: ['tester'] });
  console.log(`ready ${url}`);
}
