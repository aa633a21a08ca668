import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import { mistake } from '../../mistake.js';
import { secretsAmong } from '../../secrets.js';
import type { Entry, Strings } from './entry.js';

/** Fills in the `${…}` of one server's fields. */
export class Variables {
  /** Values that are secret by their variable's name, wherever they were put. */
  readonly secrets: string[] = [];

  constructor(private readonly entry: Entry) {}

  /** `own` is the server's own environment, which comes before the worker's. */
  fill(field: string, text: string, own: Strings = {}): string {
    const refuse = (fault: string): Error => mistake(this.entry.subject, `"${field}" ${fault}`);
    return text.replace(/\$\{([^}]*)\}/g, (_, body: string) => {
      const place = this.#places().get(body);
      if (place !== undefined) return place;
      const { name, fallback, isInput } = this.#parse(body);
      if (!name) throw refuse(`has a \${…} that Pawl cannot fill in. Write it as \${NAME} or \${NAME:-default}`);
      const given = { ...process.env, ...own }[name];
      const value = given || (fallback ?? given);
      if (typeof value !== 'string') throw refuse(`needs the environment variable ${name}. Set it for the worker`);
      // What VS Code would ask a person for is nearly always a key, whatever it is called.
      this.secrets.push(...(isInput && given ? [given] : secretsAmong({ [name]: value })));
      return value;
    });
  }

  fillAll(field: string, map: Strings): Strings {
    return Object.fromEntries(Object.entries(map).map(([name, text]) => [name, this.fill(`${field}.${name}`, text)]));
  }

  #places(): Map<string, string> {
    const { folder } = this.entry;
    const places = { workspaceFolder: folder, workspaceFolderBasename: basename(folder), userHome: homedir() };
    return new Map(Object.entries({ ...places, pathSeparator: sep, '/': sep }));
  }

  #parse(body: string): { name?: string; fallback?: unknown; isInput?: boolean } {
    const [, id] = /^input:([\w.-]+)$/.exec(body) ?? [];
    // A worker has nobody to ask, so the input "api-key" comes from API_KEY.
    if (id) return { name: id.replace(/\W/g, '_').toUpperCase(), fallback: this.entry.inputs.get(id), isInput: true };
    const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-([^{]*))?$/.exec(body) ?? [];
    return { name, fallback };
  }
}
