import { isDeepStrictEqual } from 'node:util';
import {
  boolCoreTag,
  CORE_SCHEMA,
  floatCoreTag,
  intCoreTag,
  load,
  mapTag,
  mergeTag,
  NOT_RESOLVED,
  type ScalarTagDefinition,
} from 'js-yaml';
import { isLong, isMarked, mark, unmark } from '../../../json/number-marks.js';
import { repeatedPath } from './document.js';

/** The library's default of 10,000 is within reach of a large document that merges its error responses everywhere. */
const MAX_MERGED_KEYS = 1_000_000;

/** Only a schema's type tells whether an unquoted 1.10, 007 or True is text, so each is kept as it was written. */
const SCHEMA = CORE_SCHEMA.withTags(
  mergeTag,
  keepingText(intCoreTag),
  keepingText(floatCoreTag),
  {
    ...mapTag,
    addPair(map, key, value) {
      // A path that is written again for another method would silently take the place of its first operations.
      if (typeof key === 'string' && key.startsWith('/') && mapTag.has(map, key)) {
        if (!isDeepStrictEqual(mapTag.get(map, key), value)) return repeatedPath(key);
      }
      return mapTag.addPair(map, isMarked(key) ? unmark(key) : key, value);
    },
  },
  {
    ...boolCoreTag,
    resolve: (source, isExplicit, tagName) =>
      isExplicit || /^(true|false)$/.test(source) ? boolCoreTag.resolve(source, isExplicit, tagName) : NOT_RESOLVED,
  },
);

/** Parses YAML 1.2, in which a date and `no` are strings. As in JSON, the last of two equal keys wins, but for a path. */
export function parseYaml(text: string): unknown {
  return load(text, { schema: SCHEMA, json: true, maxTotalMergeKeys: MAX_MERGED_KEYS });
}

function keepingText(tag: ScalarTagDefinition<number>): ScalarTagDefinition {
  return {
    ...tag,
    resolve(source, isExplicit, tagName) {
      const value = tag.resolve(source, isExplicit, tagName);
      return value === NOT_RESOLVED || (String(value) === source && !isLong(source)) ? value : mark(source);
    },
  };
}
