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
