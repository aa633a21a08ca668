import { posix } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { Notes } from '../faults.js';
import type { Archive } from './archive.js';
import { walk } from './xml.js';

/** A reference from one part to another, or to a URL. */
interface Relationship {
  /** The last word of the type's URI. */
  type: string;
  target: string;
  isExternal: boolean;
}

/** One XML file in an Office file, with what it refers to. */
export interface Part {
  archive: Archive;
  name: string;
  /** The part's relationships, by their ids. */
  links: Map<string, Relationship>;
  /** The notes of the whole document. */
  notes: Notes;
  /** What a note calls the slide or sheet that this part belongs to. */
  place?: string;
}

/** A piece of a document's text, which goes under its label. */
export interface Section {
  label?: string;
  text: string;
}

/** Opens a part of the same document as `from`. The package's own links are those of the part "". */
export async function openPart(from: Omit<Part, 'name' | 'links'>, name: string): Promise<Part> {
  const { archive } = from;
  const folder = posix.dirname(name);
  const list = posix.join(folder, '_rels', `${posix.basename(name)}.rels`);
  const links = new Map<string, Relationship>();
  if (archive.has(list)) {
    await walk(archive, list, {
      open(element, { Id = '', Type = '', Target = '', TargetMode }) {
        if (element !== 'Relationship') return;
        const isExternal = TargetMode === 'External';
        const path = posix.resolve('/', folder, Target).slice(1);
        const inside = archive.has(path) ? path : percentDecode(path);
        links.set(Id, { type: posix.basename(Type), target: isExternal ? Target : inside, isExternal });
      },
    });
  }
  return { ...from, name, links };
}

/** The names of the parts that a part refers to with links of this type. */
export function linked({ links }: Part, type: string): string[] {
  const matches = [...links.values()].filter((link) => link.type === type && !link.isExternal);
  return [...new Set(matches.map(({ target }) => target))];
}

/** Where a hyperlink leads, if that is out of the document. */
export function urlOf({ links }: Part, id = ''): string | undefined {
  const link = links.get(id);
  return link?.isExternal ? link.target : undefined;
}
