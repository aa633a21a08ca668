/** A media type or range in lower case, with no parameters. */
export function essenceOf(mediaType: string): string {
  return mediaType.replace(/;.*/s, '').trim().toLowerCase();
}

export function isJson(essence: string): boolean {
  return /[/+]json$/.test(essence);
}

export function isText(essence: string): boolean {
  return /^text\/|[/+.-](json|json-seq|ndjson|jsonl|xml|yaml|toml|javascript|graphql|sql|urlencoded)$/.test(essence);
}

/** Whether a media type is a run of JSON values. */
export function isSequence(essence: string): boolean {
  return /[/+-](json-seq|ndjson|jsonl|jsonlines)$/.test(essence);
}
