import type { RunEvent } from '../core/events.js';
import { describeEvent } from './describe.js';
import { print, tell, write } from './terminal.js';

/**
 * Shows a run as it goes, on standard error. Standard output gets the model's text: on a terminal all of it, as it is
 * written, and elsewhere only the last reply's.
 */
export class Progress {
  /** What has been printed of the reply that is being written. */
  private written = '';

  async show(event: RunEvent): Promise<void> {
    if (process.stdout.isTTY) await this.showText(event);
    else if (event.type === 'finished' && event.result.text !== '') await print(event.result.text);
    const line = describeEvent(event);
    if (line) await tell(line.text, line.style);
  }

  private async showText(event: RunEvent): Promise<void> {
    if (event.type === 'text_delta') return this.add(event.text);
    if (event.type === 'model_reply' && !event.streamed) await this.add(event.text);
    if (/[^\n]$/.test(this.written)) await write('\n');
    this.written = '';
    if (event.type === 'text_reset') await tell('· That reply was cut off, and does not count', 'yellow');
  }

  private add(text: string): Promise<void> {
    this.written += text;
    return write(text);
  }
}
