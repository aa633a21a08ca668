import type { RunEvent } from '../../client/index.js';

const BETWEEN_REPLIES = '\n\n';
const STARTING_AGAIN = '\n\n[The reply was interrupted, and starts again.]\n\n';

/**
 * A run's text, for a stream that cannot take any back. After a reset, the next attempt is held back for as long as
 * it repeats what was sent. If it departs from that, the stream says so and gives it whole.
 */
export class AppendOnlyText {
  /** What the current attempt has written of the reply. */
  private written = '';
  /** What the reader has had of the reply. */
  private sent = '';
  private isBlank = true;

  /** What to send for this event; often nothing. */
  next(event: RunEvent): string {
    if (event.type === 'text_reset') this.written = '';
    if (event.type === 'text_delta') {
      this.written += event.text;
      return this.sent.startsWith(this.written) ? '' : this.catchUp();
    }
    if (event.type !== 'model_reply') return '';
    this.written = event.text;
    const rest = this.catchUp();
    [this.written, this.sent] = ['', ''];
    return rest;
  }

  /** Sets a text apart from whatever has been sent. */
  apart(text: string): string {
    return this.isBlank ? text : BETWEEN_REPLIES + text;
  }

  private catchUp(): string {
    const { written, sent } = this;
    if (written === sent) return '';
    const rest = written.startsWith(sent) ? written.slice(sent.length) : STARTING_AGAIN + written;
    const news = sent === '' ? this.apart(rest) : rest;
    [this.sent, this.isBlank] = [written, false];
    return news;
  }
}
