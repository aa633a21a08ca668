import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import { mistake } from '../../../options/rules.js';
import { secretsAmong } from '../../../text/secrets.js';
import type { Entry, LocalTarget, Strings } from './entry.js';

/** The forms are `${…}`, OpenCode's `{env:…}` and `{file:…}`, a bare `$NAME`, and Windows's `%NAME%`. */
const VARIABLE = /\$\{([^}]*)\}|\{((?:env|file):[^}]*)\}|(?<!\$)\$([A-Za-z]\w*)|%([A-Za-z]\w{2,})%/g;
const SHELL = /(^|\/)(ba|da|a|k|z)?sh$/;

/** Fills in the variables of one server's fields. */
export class Variables {
  /** Values that are secret by their variable's name, wherever they were put. */
  readonly secrets: string[] = [];

  constructor(private readonly entry: Entry) {}

  /** `own` is the server's own environment, which comes before the worker's. A script's `$NAME` is its shell's. */
  fill(field: string, text: string, own: Strings = {}, isScript = false): string {
    const environment = { ...process.env, ...own };
    return text.replace(VARIABLE, (whole, body?: string, tagged?: string, bare?: string, percent?: string, at = 0) => {
      const name = bare ?? percent;
      if (name === undefined) return this.#valueOf(field, body ?? tagged ?? '', environment);
      // Passwords, queries and escapes in URLs hold these signs too, so an unset name counts only as a word of its
      // own in capitals.
      const neighbours = text.charAt(at - 1) + (percent ? text.charAt(at + whole.length) : '');
      const isMeant = Object.hasOwn(environment, name) || (!/[a-z]/.test(name) && !/[a-z\d]/i.test(neighbours));
      const advice = `. If the "${whole[0]}" is meant as it stands, put the whole value in a variable`;
      return isMeant && !isScript ? this.#valueOf(field, name, environment, advice) : whole;
    });
  }

  /** The arguments of a program, which may start a shell and give it a script after `-c`. */
  fillArgs({ command, args }: LocalTarget, own: Strings): string[] {
    const shellAt = [command, ...args].findIndex((word) => SHELL.test(word));
    const isScript = (at: number): boolean => shellAt >= 0 && at > shellAt && /^-[a-z]*c$/.test(args[at - 1] ?? '');
    return args.map((arg, at) => this.fill('args', arg, own, isScript(at)));
  }

  fillPath(field: string, text: string, own?: Strings): string {
    return this.fill(field, text, own).replace(/^~(?=$|[/\\])/, homedir);
  }

  fillAll(field: string, map: Strings): Strings {
    return Object.fromEntries(Object.entries(map).map(([name, text]) => [name, this.fill(`${field}.${name}`, text)]));
  }

  #valueOf(field: string, body: string, environment: NodeJS.ProcessEnv, advice = ''): string {
    const refuse = (fault: string): Error => mistake(this.entry.subject, `"${field}" ${fault}`);
    const place = this.#places().get(body);
    if (place !== undefined) return place;
    const { name, fallback, isInput } = this.#parse(body);
    if (!name) throw refuse(`has a \${…} that Pawl cannot fill in. Write it as \${NAME} or \${NAME:-default}`);
    const given = environment[name];
    const value = given || (fallback ?? given);
    if (typeof value !== 'string')
      throw refuse(`needs the environment variable ${name}. Set it for the worker${advice}`);
    // What VS Code would ask a person for is nearly always a key, whatever it is called.
    this.secrets.push(...(isInput && given ? [given] : secretsAmong({ [name]: value })));
    return value;
  }

  #places(): Map<string, string> {
    const { folder } = this.entry;
    const folders = { workspaceFolder: folder, workspaceRoot: folder, extensionPath: folder, userHome: homedir() };
    return new Map(
      Object.entries({ ...folders, workspaceFolderBasename: basename(folder), pathSeparator: sep, '/': sep }),
    );
  }

  #parse(body: string): { name?: string; fallback?: unknown; isInput?: boolean } {
    const [, id] = /^input:([\w.-]+)$/.exec(body) ?? [];
    // A worker has nobody to ask, so the input "api-key" comes from API_KEY.
    if (id) return { name: id.replace(/\W/g, '_').toUpperCase(), fallback: this.entry.inputs.get(id), isInput: true };
    const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-([^{]*))?$/.exec(body) ?? [];
    return { name, fallback: fallback ?? (name === 'CLAUDE_PLUGIN_ROOT' ? this.entry.folder : undefined) };
  }
}
