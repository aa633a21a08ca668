import type { VNode } from 'preact';
import type { Json, JsonObject } from '../../../../json/values.js';
import { Exact, hasDisguised } from '../ui/text.js';
import { fieldsOf, type Path, toText } from './fields.js';

/** Shows every argument of a call, with nothing cut off. */
export function Arguments({ input }: { input: JsonObject }): VNode {
  const fields = fieldsOf(input);
  if (fields.length === 0) return <p class="hint">This call has no details.</p>;
  const isSuspect = fields.some(({ path, value }) => [...path, toText(value)].map(String).some(hasDisguised));
  return (
    <>
      <dl class="arguments">
        {fields.map(({ key, path, value }) => (
          <div key={key}>
            <dt>
              <FieldName path={path} />
            </dt>
            <dd>
              <Value value={value} />
            </dd>
          </div>
        ))}
      </dl>
      {isSuspect && (
        <p class="caution">
          The highlighted codes stand for characters that are normally invisible, or pass for Latin letters.
        </p>
      )}
    </>
  );
}

/** A field's path, such as "lines › 1 › cents". People count from one. */
export function FieldName({ path }: { path: Path }): VNode {
  return (
    <>
      {path.map((step, depth) => (
        <span key={depth} class="step">
          {typeof step === 'number' ? step + 1 : <Exact text={step || '""'} />}
        </span>
      ))}
    </>
  );
}

/** The style sheet puts quotation marks round a string, which tells it from a number and shows where it ends. */
export function Value({ value }: { value: Json }): VNode {
  return (
    <span class={typeof value === 'string' ? 'string' : 'literal'}>
      <Exact text={toText(value)} />
    </span>
  );
}
