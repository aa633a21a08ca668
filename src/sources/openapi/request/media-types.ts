/** A media type or range in lower case, with no parameters. */
export function essenceOf(mediaType: string): string {
  return mediaType.replace(/;.*/s, '').trim().toLowerCase();
}

export function isJson(essence: string): boolean {
  return /[/+]json$/.test(essence);
}

/** Whether a media type is a run of JSON values. */
export function isSequence(essence: string): boolean {
  return /[/+-](json-seq|ndjson|jsonl|jsonlines)$/.test(essence);
}
