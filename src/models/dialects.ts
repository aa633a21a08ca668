/** How the servers that speak OpenAI's formats differ in what they accept. Every such quirk is a row of this table. */
import type { Rule } from '../options/rules.js';
import type { SchemaDialect } from './schema/adapt.js';

/** The family of models whose rules apply. OpenAI's rules change with the version, so give that, as in `gpt-5.6`. */
export type Dialect =
  'generic' | 'claude' | 'deepseek' | 'gemini' | 'gemma' | 'grok' | 'kimi' | 'mistral' | `gpt-${number}${string}`;

const FAMILIES: Dialect[] = ['generic', 'claude', 'deepseek', 'gemini', 'gemma', 'grok', 'kimi', 'mistral'];

export const aDialect: Rule = {
  expected: `"${FAMILIES.join('", "')}", or a GPT model's name, such as "gpt-5.6"`,
  accepts: (value) => typeof value === 'string' && (FAMILIES.includes(value as Dialect) || /^gpt-\d/.test(value)),
};

export interface Quirks {
  schemas: SchemaDialect;
  /** The rest of a longer description of a tool goes into its schema. */
  maxDescriptionLength?: number;
  /**
   * With `prompted`, every reply follows a user's message or a result, and a request does not end with one. With
   * `alternating`, a user's message must also follow a reply.
   */
  turns: 'any' | 'prompted' | 'alternating';
  /** A call's id is exactly this many letters and digits. */
  callIdLength?: number;
  takesTextBesideCalls: boolean;
  /** What becomes of the reasoning in a reply. `bound` reasoning goes back only while all before it is unchanged. */
  reasoning: 'returned' | 'bound' | 'refused';
  /** The `reasoning_content` of a reply that has none, for servers that want it in every one. */
  reasoningFiller?: string;
  /** The first call of a reply must carry a thought signature. */
  signsCalls: boolean;
  outputLimitField: 'max_tokens' | 'max_completion_tokens';
  takesStreamOptions: boolean;
  pdfPart: 'file' | 'document_url';
  /** When Chat Completions takes tools. */
  toolsOnChat: 'always' | 'without-reasoning' | 'never';
  /** What a request needs to get the cached price: nothing, a `prompt_cache_key` or `cache_control`. */
  caching: 'automatic' | 'keyed' | 'marked';
}

export const NO_QUIRKS: Quirks = {
  schemas: 'openai',
  turns: 'any',
  takesTextBesideCalls: true,
  reasoning: 'returned',
  signsCalls: false,
  // Ollama knows no other.
  outputLimitField: 'max_tokens',
  takesStreamOptions: true,
  pdfPart: 'file',
  toolsOnChat: 'always',
  caching: 'automatic',
};

/** A row applies if either pattern matches. The name counts because a proxy passes on its upstream's rules. */
interface Row extends Partial<Quirks> {
  name?: RegExp;
  host?: RegExp;
}

/** Later rows override earlier ones. */
const ROWS: Row[] = [
  { name: /^(o|gpt-)\d/, host: /\.(openai|azure)\.com$/, outputLimitField: 'max_completion_tokens' },
  { host: /\.azure\.com$/, maxDescriptionLength: 1024 },
  // Azure writes GPT-3.5 as "gpt-35", so a major version has one digit.
  { name: /^gpt-5\.([4-9]|\d\d)/, toolsOnChat: 'without-reasoning' },
  { name: /^gpt-[6-9](?!\d)/, toolsOnChat: 'never' },
  { name: /^gpt-6-(sol|luna)/, toolsOnChat: 'without-reasoning' },
  { name: /(^|\/)gpt-(5\.([6-9]|\d\d)|[6-9](?!\d))/, caching: 'keyed' },

  { name: /(^|[/.])claude(-|$)/, schemas: 'anthropic', turns: 'prompted', reasoning: 'bound' },
  // The prefix is OpenRouter's spelling. A gateway that takes the bare name may refuse a field that it does not know.
  { name: /anthropic\/claude|^claude$/, caching: 'marked' },

  {
    name: /(^|[/.])gemini(-|$)/,
    host: /^generativelanguage\.googleapis\.com$/,
    schemas: 'gemini',
    turns: 'prompted',
    signsCalls: true,
  },
  // Gemma's chat template raises the error, whichever server applies it.
  { name: /gemma/, turns: 'alternating' },
  { name: /(^|[/.])grok(-|$)/, host: /(^|\.)api\.x\.ai$/, schemas: 'plain' },

  {
    name: /^(deepseek\/)?deepseek(-(?!.*distill)|$)/,
    host: /\.deepseek\.com$/,
    turns: 'prompted',
    reasoningFiller: '',
    outputLimitField: 'max_tokens',
  },
  { name: /(^|[/.])(kimi|moonshot)(-|$)/, host: /\.(moonshot\.(ai|cn)|kimi\.com)$/, schemas: 'plain' },
  // The first K2 models do not think. Those that do take an empty string for a missing field.
  { name: /(^|[/.])kimi(-(?!k2-(instruct|turbo|\d))|$)/, host: /\.kimi\.com$/, reasoningFiller: ' ' },

  {
    name: /(mi|mini|magi|code|dev|math|lean)stral|(mi|pi|vo)xtral/,
    host: /\.mistral\.ai$/,
    turns: 'alternating',
    callIdLength: 9,
    reasoning: 'refused',
    outputLimitField: 'max_tokens',
  },
  // These models have a tokenizer from before November 2024, or may have, as the dialect alone does not say.
  { name: /^mistral$|mistral-(7b|nemo)|mixtral|pixtral-12b|(stral|xtral).*-24(0\d|10)/, takesTextBesideCalls: false },
  // Mistral's own API, which reports usage unasked. The same models on vLLM report it only if asked.
  {
    name: /^\w+(stral|xtral)-([\w.-]+-)?latest$/,
    host: /\.mistral\.ai$/,
    takesStreamOptions: false,
    pdfPart: 'document_url',
  },

  // These hosts serve other makers' models, and refuse `reasoning_content` whatever the model.
  { host: /\.(groq\.com|cerebras\.ai)$/, reasoningFiller: undefined },
];

/** `name` is the model's, or the dialect that stands in for it. */
export function quirksOf(name: string, host = ''): Quirks {
  const rows = ROWS.filter((row) => row.name?.test(name.toLowerCase()) || row.host?.test(host));
  return Object.assign({}, NO_QUIRKS, ...rows.map(({ name: _name, host: _host, ...quirks }) => quirks));
}
