import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { AzureOpenAI } from 'openai';
import { describe, expect, test } from 'vitest';
import { anthropic, openai } from '../../src/index.js';
import { chunkFrame, exceptionFrame } from '../support/providers/aws.js';
import { AWS, AZURE_API_VERSION, azure, bedrock, CLOUD_TOKEN, GOOGLE, vertex } from '../support/providers/clouds.js';
import { ask, Conversation, callsIn, events, failureOf, lastBody, serve } from './harness.js';

const OSLO = { name: 'weather', input: { city: 'Oslo' } };
const ARN = 'arn:aws:bedrock:eu-west-1:000000000000:application-inference-profile/abc';

// Every client is given its address and credentials, so that none looks for a real host's.
function onBedrock(baseURL: string, options = {}, model = 'eu.anthropic.claude-sonnet-5-6-v1:0') {
  const keys = { apiKey: null, awsAccessKey: AWS.accessKey, awsSecretKey: AWS.secretKey, awsRegion: AWS.region };
  return anthropic({ model, client: new AnthropicBedrock({ baseURL, ...keys, ...options }) });
}

function onVertex(url: string, token = async () => CLOUD_TOKEN) {
  const authClient = { getRequestHeaders: async () => new Headers({ authorization: `Bearer ${await token()}` }) };
  const client = new AnthropicVertex({ ...GOOGLE, baseURL: `${url}/v1`, authClient });
  return anthropic({ model: 'claude-sonnet-5-6@20261101', client });
}

function onAzure(endpoint: string, options = {}, api?: 'responses') {
  const client = new AzureOpenAI({ endpoint, apiVersion: AZURE_API_VERSION, apiKey: CLOUD_TOKEN, ...options });
  return openai({ model: 'gpt-5.4', client, api });
}

const withEntra = (azureADTokenProvider) => ({ apiKey: '', azureADTokenProvider });
const withChain = (provider) => ({
  awsAccessKey: null,
  awsSecretKey: null,
  providerChainResolver: async () => provider,
});
const failing = (name: string, message: string) => () => Promise.reject(Object.assign(new Error(message), { name }));

describe.each([
  ['Bedrock, signed', bedrock, onBedrock, '/model/eu.anthropic.claude-sonnet-5-6-v1:0/'],
  ['Bedrock, by ARN', bedrock, (url) => onBedrock(url, { awsSessionToken: 'session' }, ARN), 'profile%2Fabc/'],
  ['Bedrock, with an API key', bedrock, (url) => onBedrock(url, { apiKey: CLOUD_TOKEN }), '/model/'],
  ['Vertex', vertex, onVertex, '/claude-sonnet-5-6@20261101:'],
  ['Azure, with a key', azure, onAzure, '/deployments/gpt-5.4/chat/'],
  ['Azure, by deployment', azure, (url) => onAzure(url, { deployment: 'prod' }), '/deployments/prod/chat/'],
  ['Azure, on Responses', azure, (url) => onAzure(url, {}, 'responses'), '/openai/responses?'],
  [
    'Azure, with Entra',
    azure,
    (url) =>
      onAzure(
        url,
        withEntra(async () => CLOUD_TOKEN),
      ),
    '/chat/',
  ],
])('%s', (_, front, define, path) => {
  test('runs a tool loop with thinking', async () => {
    const first = { thinking: 'Hmm.', text: 'Voilà 🌦', calls: [OSLO], usage: { input: 120, output: 30 } };
    const provider = await serve([first], { front });
    const [model, conversation] = [define(provider.url), new Conversation()];
    const usage = { inputTokens: 120, outputTokens: 30 };
    expect(await conversation.step(model)).toMatchObject({ text: 'Voilà 🌦', calls: [OSLO], usage });
    expect((await conversation.step(model)).text).toBe('Done.');
    expect(callsIn(lastBody(provider))).toMatchObject([{ ...OSLO, result: 'result for {"city":"Oslo"}' }]);
    expect(provider.requests[1]).toMatchObject({
      raw: expect.stringContaining('Hmm.'),
      path: expect.stringContaining(path),
    });
  });

  test('does not retry by itself, and passes on Retry-After', async () => {
    const provider = await serve([{ status: 429, headers: { 'retry-after': '7' } }], { front });
    expect(await failureOf(ask(define(provider.url)))).toMatchObject({ code: 'model_unavailable', retryAfterMs: 7000 });
    expect(provider.requests).toHaveLength(1);
  });
});

describe('Bedrock', () => {
  test.each([
    ['ThrottlingException', 429, 'Too many requests, please wait before trying again.', 'model_unavailable'],
    ['ThrottlingException', 429, 'Too many tokens per day, please wait before trying again.', 'model_quota'],
    ['ServiceQuotaExceededException', 400, 'Your request exceeds the service quota.', 'model_quota'],
    ['ModelNotReadyException', 429, 'Not ready.', 'model_unavailable'],
    ['ModelTimeoutException', 408, 'Too slow.', 'model_unavailable'],
    ['ModelErrorException', 424, 'The model failed.', 'model_unavailable'],
    ['ServiceUnavailableException', 503, 'Bedrock is unable to process your request.', 'model_unavailable'],
    ['AccessDeniedException', 403, 'You don’t have access to the model.', 'model_auth'],
    ['ResourceNotFoundException', 404, 'No such model.', 'model_not_found'],
    ['ValidationException', 400, 'The provided model identifier is invalid.', 'model_not_found'],
    ['ValidationException', 400, 'Input is too long for requested model.', 'context_overflow'],
    ['ValidationException', 400, 'Malformed input request.', 'model_rejected'],
  ])('%s %i "%s" is %s', async (name, status, message, code) => {
    const headers = { 'x-amzn-errortype': `${name}:http://internal.amazon.com/coral/com.amazon.bedrock/` };
    const provider = await serve([{ status, headers, error: { message } }], { front: bedrock });
    const error = await failureOf(ask(onBedrock(provider.url)));
    expect(error).toMatchObject({ code, message: expect.stringContaining(message) });
  });

  const start = chunkFrame(JSON.stringify({ type: 'message_start', message: {} }));
  async function failureAfter(...frames: Buffer[]) {
    const reply = { ...bedrock.stream([], 'messages'), raw: [start, ...frames] };
    return failureOf(ask(onBedrock((await serve([reply], { front: bedrock })).url)));
  }

  test.each([
    ['throttlingException', 'model_unavailable'],
    ['modelStreamErrorException', 'model_unavailable'],
    ['modelTimeoutException', 'model_unavailable'],
    ['internalServerException', 'model_unavailable'],
    ['serviceUnavailableException', 'model_unavailable'],
    ['validationException', 'model_rejected'],
  ])('%s within the stream is %s', async (name, code) => {
    const error = await failureAfter(exceptionFrame(name, 'In its own words.'));
    expect(error).toMatchObject({ code, message: expect.stringContaining('In its own words.') });
  });

  test('a stream that ends early, even within a frame, is retried', async () => {
    expect([(await failureAfter()).retryable, (await failureAfter(start.subarray(0, 20))).retryable]).toEqual([
      true,
      true,
    ]);
  });

  test('a wrong signature is reported without the session token that AWS quotes', async () => {
    const provider = await serve([], { front: bedrock });
    const credentials = { accessKeyId: AWS.accessKey, secretAccessKey: 'wrong', sessionToken: 'hidden-session' };
    const { code, message } = await failureOf(
      ask(
        onBedrock(
          provider.url,
          withChain(async () => credentials),
        ),
      ),
    );
    expect(provider.rejections[0]).toContain('hidden-session');
    expect([code, message]).toEqual(['model_auth', expect.stringContaining('[redacted]')]);
    expect(message).not.toContain('hidden-session');
  });
});

test.each([
  ['Vertex', 429, { status: 'RESOURCE_EXHAUSTED', message: 'Quota exceeded for requests.' }, 'model_unavailable'],
  ['Vertex', 403, { status: 'PERMISSION_DENIED', message: 'Permission denied on resource.' }, 'model_auth'],
  ['Vertex', 404, { status: 'NOT_FOUND', message: 'Publisher Model was not found.' }, 'model_not_found'],
  ['Azure', 404, { code: 'DeploymentNotFound', message: 'The deployment does not exist.' }, 'model_not_found'],
  ['Azure', 400, { code: 'content_filter', message: 'The response was filtered.' }, 'model_rejected'],
])('%s’s %i %j is %s', async (cloud, status, error, code) => {
  const [front, define] = cloud === 'Vertex' ? [vertex, onVertex] : [azure, onAzure];
  const provider = await serve([{ status, error }], { front });
  const failure = await failureOf(ask(define(provider.url)));
  expect(failure).toMatchObject({ code, message: expect.stringContaining(error.message) });
});

test('Azure’s content filter is no outage within a stream either', async () => {
  const provider = await serve([events({ type: 'error', code: 'content_filter', message: 'No.' })], { front: azure });
  expect((await failureOf(ask(onAzure(provider.url, {}, 'responses')))).code).toBe('model_rejected');
});

test.each([
  ['Bedrock', bedrock, (url) => onBedrock(url, { awsSecretKey: 'wrong' })],
  ['Bedrock', bedrock, (url) => onBedrock(url, withChain(failing('CredentialsProviderError', 'None found.')))],
  ['Vertex', vertex, (url) => onVertex(url, async () => 'wrong')],
  ['Vertex', vertex, (url) => onVertex(url, failing('Error', 'Could not load the default credentials.'))],
  ['Azure', azure, (url) => onAzure(url, { apiKey: 'wrong' })],
  ['Azure', azure, (url) => onAzure(url, withEntra(failing('AggregateAuthenticationError', 'None found.')))],
])('wrong or missing credentials for %s are no outage (%#)', async (_, front, define) => {
  const provider = await serve([], { front });
  const error = await failureOf(ask(define(provider.url)));
  expect(error).toMatchObject({ code: 'model_auth', message: expect.stringContaining("the client's credentials") });
});
