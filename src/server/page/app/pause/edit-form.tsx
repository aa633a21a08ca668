import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { isObject, type Json, type JsonObject } from '../../../../json/values.js';
import { useFirstFocus } from '../ui/hooks.js';
import { hasDisguised } from '../ui/text.js';
import { Arguments, FieldName, Value } from './arguments.js';
import { type Field, fieldsOf, fromText, parseJson, toText, withChanges } from './fields.js';
import { AnswerForm, type FormProps } from './form.js';

type Texts = ReadonlyMap<string, string>;

/** Edits a call's arguments, with a box for each or, so that one can be added or removed, as JSON. */
export function EditForm({ input, ...props }: FormProps & { input: JsonObject }): VNode {
  const [texts, setTexts] = useState<Texts>(new Map());
  const [json, setJson] = useState<string>();
  const edited = json === undefined ? applyTexts(input, texts) : parseObject(json);
  const isChanged = JSON.stringify(edited) !== JSON.stringify(input);

  return (
    <AnswerForm
      {...props}
      answer={edited && { verb: 'approve', input: isChanged ? edited : undefined }}
      action={isChanged ? 'Approve with changes' : 'Approve unchanged'}
    >
      {json === undefined ? (
        <>
          {fieldsOf(input).map((field) => (
            <FieldBox
              key={field.key}
              field={field}
              text={texts.get(field.key) ?? toText(field.value)}
              onText={(text) => setTexts(new Map(texts).set(field.key, text))}
            />
          ))}
          <button
            type="button"
            class="quiet"
            disabled={!edited}
            onClick={() => setJson(JSON.stringify(edited, null, 2))}
          >
            Edit as JSON
          </button>
        </>
      ) : (
        <JsonBox text={json} edited={edited} onText={setJson} />
      )}
    </AnswerForm>
  );
}

function FieldBox({ field, text, onText }: { field: Field; text: string; onText: (text: string) => void }): VNode {
  const id = useId();
  const isChanged = text !== toText(field.value);
  const value = isChanged ? fromText(text, field.value) : field.value;
  const box = {
    id,
    value: text,
    'aria-invalid': value === undefined,
    'aria-describedby': `${id}-note`,
    onInput: (event: { currentTarget: { value: string } }) => onText(event.currentTarget.value),
  };
  return (
    <div class="field beside">
      <label for={id}>
        <FieldName path={field.path} />
      </label>
      {typeof field.value === 'boolean' ? (
        <select {...box}>
          <option>true</option>
          <option>false</option>
        </select>
      ) : typeof field.value === 'number' ? (
        <input {...box} autocomplete="off" />
      ) : (
        <textarea {...box} rows={text.split('\n').length} spellcheck={false} />
      )}
      <p id={`${id}-note`} class={value === undefined ? 'fault' : 'hint'}>
        {value === undefined && faultOf(field.value)}
        {value !== undefined && (isChanged || hasDisguised(text)) && (
          <>
            Will be <Value value={value} />
          </>
        )}
      </p>
    </div>
  );
}

function JsonBox({
  text,
  edited,
  onText,
}: {
  text: string;
  edited?: JsonObject;
  onText: (text: string) => void;
}): VNode {
  const id = useId();
  return (
    <div class="field" ref={useFirstFocus<HTMLDivElement>()}>
      <label for={id}>All details, as JSON</label>
      <textarea
        id={id}
        class="code"
        rows={text.split('\n').length}
        spellcheck={false}
        aria-invalid={!edited}
        aria-describedby={`${id}-note`}
        value={text}
        onInput={(event) => onText(event.currentTarget.value)}
      />
      <p id={`${id}-note`} class={edited ? 'hint' : 'fault'}>
        {edited ? 'What will run:' : 'This must be a JSON object, with no number of over 15 digits.'}
      </p>
      {edited && <Arguments input={edited} />}
    </div>
  );
}

function applyTexts(input: JsonObject, texts: Texts): JsonObject | undefined {
  const changes = new Map<string, Json>();
  for (const field of fieldsOf(input)) {
    const text = texts.get(field.key);
    if (text === undefined || text === toText(field.value)) continue;
    const value = fromText(text, field.value);
    if (value === undefined) return undefined;
    changes.set(field.key, value);
  }
  return withChanges(input, changes);
}

function parseObject(text: string): JsonObject | undefined {
  const value = parseJson(text);
  return isObject(value) ? (value as JsonObject) : undefined;
}

function faultOf(old: Json): string {
  return typeof old === 'number'
    ? 'Enter a number such as 1250 or 12.5, of at most 15 digits.'
    : 'Enter JSON, such as 12, true or "text in quotation marks".';
}
