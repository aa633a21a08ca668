/** Takes one run from start to end, by HTTP alone. */
import type { Pause, RunEvent } from '../../src/client/index.js';
import { clientOf, messagesOf, runPath } from '../server/support.js';
import type { Host, Place } from './hosts.js';
import { inputOf, type Plan, REMOVED } from './plan.js';
import type { Stage } from './stage.js';

export class User {
  /** The run's events, as they were followed through the restart. */
  readonly live: RunEvent[] = [];
  /** The pauses that wait for the restart to end. */
  readonly heldPauses: Pause[] = [];
  resumedStreams = 0;
  repeatedRequests = 0;

  constructor(
    private readonly stage: Stage,
    readonly plan: Plan,
    private readonly upgraded: Promise<unknown>,
  ) {}

  async drive(): Promise<void> {
    const { id, agent, startsOn } = this.plan;
    const body = { id, agent, user: id, input: inputOf(this.plan) };
    await this.request(startsOn, async (api, isRepeat) => {
      const { status, body: reply } = await api.post('/v1/runs', body);
      if (status !== 201 && !(isRepeat && status === 200)) throw new Error(`Starting gave ${JSON.stringify(reply)}`);
    });
    const answers = [];
    await new Promise((resolve, reject) => {
      this.follow((pause) => answers.push(this.answer(pause).catch(reject))).then(resolve, reject);
    });
    await Promise.all(answers);
  }

  /** When a server ends the stream by stopping, the reader goes on with the other. */
  private async follow(onPause: (pause: Pause) => void): Promise<void> {
    const { id, startsOn, answersOn } = this.plan;
    for (let place = startsOn; ; place = place === startsOn ? answersOn : startsOn) {
      const host = await this.stage.hosts.at(place);
      const headers = this.live.length > 0 ? { 'last-event-id': this.live.at(-1).cursor } : {};
      try {
        const response = await this.apiOf(host).send(runPath(id, '/events'), { headers });
        if (!response.ok) throw new Error(`Following gave ${response.status}: ${await response.text()}`);
        for await (const { event, data } of messagesOf(response)) {
          if (event === 'error') throw new Error(`The stream failed: ${JSON.stringify(data)}`);
          this.live.push(data);
          if (event === 'paused') onPause(data.pause);
          if (event === 'finished') return;
        }
        throw new TypeError('The stream ended before the run did.');
      } catch (error) {
        if (!isCutOff(error, host)) throw error;
        this.resumedStreams++;
      }
    }
  }

  private async answer(pause: Pause): Promise<void> {
    const { id, kind, answersOn } = this.plan;
    if (kind === 'parked' || (kind === 'unapproved' && pause.tool === REMOVED)) {
      this.heldPauses.push(pause);
      await this.upgraded;
    }
    if (pause.kind === 'sign_in') {
      const { pathname, search } = new URL(this.stage.oauth.consent(pause.url, { as: id }));
      return this.request(answersOn, async (api, isRepeat) => {
        const page = await (await api.send(pathname + search)).text();
        // If the first request used the link, the run goes on all the same. If not, it is reported as stuck.
        if (!page.includes('You are signed in') && !isRepeat) throw new Error(`Signing in gave ${page.slice(-300)}`);
      });
    }
    if (pause.kind !== 'approval') throw new Error(`It paused as ${JSON.stringify(pause)}`);
    return this.request(answersOn, async (api, isRepeat) => {
      const { body } = await api.post(runPath(id, `/pauses/${encodeURIComponent(pause.id)}/approve`));
      const good = ['accepted', 'queued', ...(isRepeat ? ['already_answered'] : [])];
      if (!good.includes(body.outcome)) throw new Error(`Approving gave ${JSON.stringify(body)}`);
    });
  }

  /** Sends a request, and again to the new build if the old one cuts it off by stopping. */
  private async request(place: Place, send: (api, isRepeat: boolean) => Promise<void>): Promise<void> {
    const host = await this.stage.hosts.at(place);
    try {
      await send(this.apiOf(host), false);
    } catch (error) {
      if (!isCutOff(error, host)) throw error;
      this.repeatedRequests++;
      await send(this.apiOf(await this.stage.hosts.at(place)), true);
    }
  }

  /** A 503 is thrown as `fetch` throws a lost connection, since both leave the request's effect unknown. */
  private apiOf({ url }: Host) {
    const { send, post } = clientOf(url, this.stage.apiKey);
    const unless503 = (reply) => (reply.status === 503 ? Promise.reject(new TypeError('It gave a 503.')) : reply);
    return {
      send: (path, init?) => send(path, init).then(unless503),
      post: (path, body?) => post(path, body).then(unless503),
    };
  }
}

/** Only a server that has been told to stop may cut a request off. */
const isCutOff = (error: unknown, host: Host) => error instanceof TypeError && host.isStopping;
