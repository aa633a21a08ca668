import { describe, expect } from 'vitest';
import { askUser } from '../../src/index.js';
import { eventually } from '../support/eventually.js';
import { calling, spyTool, test } from '../support/harness.js';
import { openApi, refusal, runPath, unique } from './support.js';

const FORBIDDEN = refusal(403, 'forbidden');
const chat = (rest = {}) => ({ messages: [{ role: 'user', content: 'Go.' }], ...rest });

describe.concurrent('rights', () => {
  test('a request needs a key, and an answer is recorded under a name that is not the key', async ({ bench }) => {
    const apiKeys = [
      's3cret',
      { key: 'a', role: 'approver', name: 'Ann', user: 'u' },
      { key: 'b', role: 'caller', user: 'bo' },
    ];
    const api = await openApi(bench, undefined, { apiKeys, temporalUiUrl: 'http://127.0.0.1:8233' });
    for (const key of [undefined, 's3cre', 's3cret1']) {
      const response = await api.as(key).get('/v1/me');
      expect(response).toMatchObject(refusal(401, 'unauthenticated'));
      expect(response.headers.get('www-authenticate')).toBe('Bearer');
    }
    expect(
      await Promise.all(['s3cret', 'a', 'b'].map(async (key) => (await api.as(key).get('/v1/me')).body)),
    ).toMatchObject([
      { role: 'admin', by: 'admin key 1', temporalUiUrl: 'http://127.0.0.1:8233' },
      { role: 'approver', by: 'Ann', user: 'u' },
      { role: 'caller', by: 'bo' },
    ]);
    expect((await api.send('/')).status).toBe(200);
  });

  test('a caller answers only what is put to callers, and an approver starts nothing', async ({ bench }) => {
    const lost = () => Promise.reject(new Error('Reset.'));
    const tools = [
      spyTool('refund', { approval: true }),
      spyTool('wire', { atMostOnce: true, execute: lost }),
      askUser(),
    ];
    const script = [calling('refund', 'wire', ['ask_user', { question: 'Which?' }]), 'Done.'];
    const apiKeys = ['caller', 'approver'].map((role) => ({ key: role, role }));
    const api = await openApi(bench, { script, tools }, { apiKeys });
    const [caller, approver] = [api.as('caller'), api.as('approver')];
    const id = await caller.start();
    const pending = async () => (await approver.get(runPath(id))).body.pending;
    await eventually(pending).toHaveLength(3);
    const paths = Object.fromEntries(
      (await pending()).map((pause) => [pause.kind, runPath(id, `/pauses/${pause.id}`)]),
    );

    expect(await caller.post(`${paths.approval}/approve`)).toMatchObject(FORBIDDEN);
    expect(await caller.post(`${paths.approval}/deny`)).toMatchObject(FORBIDDEN);
    expect(await caller.post(`${paths.approval}/submit`, { result: 1 })).toMatchObject(FORBIDDEN);
    expect(await caller.post(`${paths.unknown_outcome}/submit`, { result: 1 })).toMatchObject(FORBIDDEN);
    expect(await caller.post(runPath(id, '/pauses/none/submit'), { result: 1 })).toMatchObject(
      refusal(404, 'unknown_pause'),
    );
    for (const [path, body] of [
      ['/v1/runs', { input: 'Go.' }],
      [runPath(id, '/send'), { text: 'Go.' }],
      [runPath(id, '/cancel')],
      ['/v1/conversations/c/messages', { input: 'Go.' }],
      ['/v1/conversations/c/close'],
      ['/v1/chat/completions', chat()],
    ]) {
      expect(await approver.post(path, body), path).toMatchObject(FORBIDDEN);
    }

    const outcomes = [
      await caller.post(`${paths.question}/submit`, { result: 'Red.' }),
      await caller.post(`${paths.question}/submit`, { result: 'Red.' }),
      await approver.post(`${paths.unknown_outcome}/submit`, { error: 'It failed.' }),
      await approver.post(`${paths.approval}/approve`),
    ];
    expect(outcomes.map(({ body }) => `${body.outcome} by ${body.by}`)).toEqual([
      'accepted by caller key 1',
      'already_answered by caller key 1',
      'accepted by approver key 2',
      'accepted by approver key 2',
    ]);
  });

  test.for([
    ['another user', { user: 'ann' }, { user: 'bob' }],
    ['another user of the tenant', { user: 'ann', tenant: 'acme' }, { user: 'bob', tenant: 'acme' }],
    ['another tenant', { tenant: 'acme' }, { tenant: 'bolt' }],
    ['a user of that name outside the tenant', { user: 'ann', tenant: 'acme' }, { user: 'ann' }],
    ['a user, if it has no user', {}, { user: 'bob' }],
  ])('no route shows a run to %s', async ([, own, other], { bench }) => {
    const name = unique('agent');
    const apiKeys = ['root', { key: 'own', role: 'admin', ...own }, { key: 'other', role: 'admin', ...other }];
    const tools = [spyTool('refund', { approval: true })];
    const api = await openApi(bench, { name, script: [calling('refund', 'locate')], tools }, { apiKeys });
    const [owner, stranger, root] = ['own', 'other', 'root'].map(api.as);
    const id = unique('chat');
    const turn = (await owner.post(`/v1/conversations/${id}/messages`, { input: 'Go.' })).body.id;
    const { workflowId, pending } = await owner.once(turn, 'waiting');
    const request = chat({ tools: [{ type: 'function', function: { name: 'locate' } }] });
    const { message } = (await owner.post('/v1/chat/completions', request)).body.choices[0];
    const missing = (await stranger.get('/v1/runs/none')).body;

    for (const each of new Set([id, turn, workflowId])) {
      const [pause, conversation] = [`/pauses/${pending[0].id}`, `/v1/conversations/${encodeURIComponent(each)}`];
      const responses = await Promise.all([
        ...['', '/transcript', '/events', '/events?follow=false'].map((rest) => stranger.get(runPath(each, rest))),
        ...[`${pause}/approve`, `${pause}/deny`, '/cancel'].map((rest) => stranger.post(runPath(each, rest))),
        stranger.post(runPath(each, `${pause}/submit`), { result: 1 }),
        stranger.post(runPath(each, '/send'), { text: 'Go.' }),
        stranger.get(conversation),
        stranger.post(`${conversation}/close`),
      ]);
      expect(responses).toMatchObject(responses.map(() => ({ status: 404, body: missing })));
    }
    const result = { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'Here.' };
    const followUp = { messages: [...request.messages, message, result] };
    expect(await stranger.post('/v1/chat/completions', followUp)).toMatchObject({ status: 404, body: missing });

    for (const list of ['runs', 'conversations', 'pending']) {
      const listed = async (client) => Object.values((await client.get(`/v1/${list}?agent=${name}`)).body)[0].length;
      await eventually(() => listed(owner)).toBeGreaterThan(0);
      expect(await listed(stranger)).toBe(0);
    }
    expect((await root.post(`/v1/conversations/${encodeURIComponent(workflowId)}/close`)).status).toBe(202);
    expect((await root.get(runPath(workflowId))).body.pending).toEqual(pending);
  });

  test('a bound key acts only as its user, and cannot take over an id', async ({ bench }) => {
    const apiKeys = ['ann', 'bob'].map((user) => ({ key: user, role: 'caller', user }));
    const api = await openApi(bench, { script: ['Done.'] }, { apiKeys });
    const [ann, bob] = ['ann', 'bob'].map(api.as);
    const [id, input] = [unique('run'), 'Go.'];
    const raced = await Promise.all([ann, bob].map((each) => each.post('/v1/runs', { id, input })));
    expect(raced.map(({ status }) => status).sort()).toEqual([201, 409]);

    const messages = `/v1/conversations/${unique('chat')}/messages`;
    await ann.post(messages, { input });
    expect(await bob.post(messages, { input })).toMatchObject(refusal(409, 'id_taken'));
    expect(await bob.post(messages, { input, user: 'ann' })).toMatchObject(FORBIDDEN);
    expect(await bob.post('/v1/runs', { input, user: 'ann' })).toMatchObject(FORBIDDEN);
    expect(await bob.post('/v1/chat/completions', chat({ user: 'ann' }))).toMatchObject(FORBIDDEN);
    expect(await bob.get('/v1/runs?user=ann')).toMatchObject(FORBIDDEN);

    const headers = { 'idempotency-key': unique('key') };
    const ids = await Promise.all(
      [ann, bob].map(async (each) => (await each.post('/v1/chat/completions', chat(), headers)).body.id),
    );
    expect([(await ann.get(runPath(ids[0]))).body.user, (await bob.get(runPath(ids[1]))).body.user]).toEqual([
      'ann',
      'bob',
    ]);
  });
});
