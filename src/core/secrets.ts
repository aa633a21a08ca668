/** Hiding shorter values, such as a header of "1", would garble the text and protect nothing. */
const MIN_SECRET_LENGTH = 4;

/** Gives a function that takes these secrets out of a text, in the forms in which a server may echo them. */
export function redactor(secrets: readonly unknown[]): (text: string) => string {
  const forms = secrets
    .filter((value) => typeof value === 'string')
    // A server may echo a token without its "Bearer", or escaped for JSON or a URL.
    .flatMap((value) => [value, value.replace(/^\S+ +/, '')])
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())])
    // JSON may also escape a slash, as PHP's does.
    .flatMap((value) => [value, value.replaceAll('/', '\\/')])
    .filter((value) => value.length >= MIN_SECRET_LENGTH);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}
