import type { Doc, Member } from './comment.js';
import { docAt, mergeDocs } from './jsdoc.js';
import type { Reading } from './parameters.js';
import { SignatureFault } from './signature.js';
import type { Field } from './type-schema.js';

/** The fields of a function's input, each with what its `@param` says. A constraint that fits no field is a fault. */
export function documentFields(readings: Reading[], { tags: [stray], members }: Doc): Field[] {
  if (stray) throw new SignatureFault(`its comment has @${stray.name} before any @param. Put it after one`);
  const fields = readings.flatMap((reading) => reading.fields);
  const placed = members.flatMap((member): Member[] => {
    const path = findPath(readings, member.path);
    if (path || !member.tags[0]) return path ? [{ ...member, path }] : [];
    const fault = `"@param ${member.path.join('.')}" has @${member.tags[0].name}, but names no field of the input`;
    throw new SignatureFault(`${fault}. Name one of: ${fields.map(({ name }) => name).join(', ') || 'none'}`);
  });
  return fields.map((field) => ({ ...field, doc: mergeDocs(docAt(placed, [field.name]), field.doc) }));
}

/** A destructured parameter has no name, so a comment may call it anything, or leave it out of the path. */
function findPath(readings: Reading[], path: string[]): string[] | undefined {
  const [first, second] = path;
  const named = readings.find(({ name }) => name !== undefined && name === first);
  if (named) return named.fields.length > 0 ? path : undefined;
  const loose = readings.flatMap(({ parameter, fields }) => (parameter.kind === 'fields' ? fields : []));
  const field = loose.find(({ name }) => name === first);
  const holdsSecond = second !== undefined && field?.type.getNonNullableType().getProperty(second) !== undefined;
  if (!holdsSecond && loose.some(({ name }) => name === second)) return path.slice(1);
  return field ? path : undefined;
}
