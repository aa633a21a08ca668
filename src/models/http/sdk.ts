import type { JsonObject } from '../../core/json.js';
import type { Endpoint } from './endpoint.js';
import { errorIn } from './failure.js';

/** An SDK's `responses`, `chat.completions` or `messages`, typed loosely so that any copy or subclass fits. */
export interface SdkResource {
  create(body: never, options: never): { asResponse(): PromiseLike<unknown> };
}

const MAX_ERROR_BYTES = 256 * 1024;

interface ClientOptions {
  baseURL: string;
  apiKey: string;
  defaultHeaders: Record<string, string | null>;
  fetch: typeof fetch;
}

/** The constructor options for either SDK's client. */
export function clientOptions({ baseURL, apiKey }: Endpoint): ClientOptions {
  const defaultHeaders = {
    // Given no key, one SDK throws and the other looks for credentials on disk. So each gets one, and never sends it.
    ...(!apiKey && { authorization: null }),
    // llama.cpp drops a connection that it promised to keep, failing the next request. Without TLS, a new one is cheap.
    ...(new URL(baseURL).protocol === 'http:' && { connection: 'close' }),
  };
  return { baseURL, apiKey: apiKey || 'unused', defaultHeaders, fetch: fetchWithPlainErrors };
}

/** Posts a body once. The SDK builds the URL, signs the request and throws on an error status. */
export async function post(
  resource: SdkResource,
  body: JsonObject,
  options: { signal: AbortSignal; headers?: Record<string, string> },
): Promise<Response> {
  return (await resource.create(body as never, { ...options, maxRetries: 0 } as never).asResponse()) as Response;
}

/**
 * The SDKs read an error body without limit, and OpenAI's discards any that is not `{ error }`, such as Gemini's
 * arrays and vLLM's flat objects. This hands them a bounded body in the shape that they keep.
 */
async function fetchWithPlainErrors(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (response.status < 400 || response.status > 599) return response;
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_ERROR_BYTES) break;
  }
  const error = errorIn(parseIfJson(Buffer.concat(chunks).toString()));
  return new Response(JSON.stringify({ error }), { status: response.status, headers: response.headers });
}

function parseIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
