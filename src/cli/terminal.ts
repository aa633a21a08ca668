import { promisify } from 'node:util';

/** Prints text that a server or a tool wrote, with nothing left that a terminal would obey. In JSON, it stays the same value. */
export async function print(text: string, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  const escaped = text.replace(
    /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  // The process ends as soon as its command has, which would cut a long output short.
  await promisify<string, void>((line, done) => stream.write(line, () => done(null)))(`${escaped}\n`);
}
