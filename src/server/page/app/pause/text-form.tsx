import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import type { Answer } from '../api.js';
import { AnswerForm, type FormProps } from './form.js';

/** An answer that is made from one piece of text. */
export interface Prompt {
  label: string;
  hint: string;
  action: string;
  tone?: 'danger';
  isOptional?: boolean;
  maxLength?: number;
  toAnswer: (text: string) => Answer;
}

export function TextForm({ prompt, ...props }: FormProps & { prompt: Prompt }): VNode {
  const [text, setText] = useState('');
  const id = useId();
  const isMissing = !prompt.isOptional && text.trim() === '';
  const answer = isMissing ? undefined : prompt.toAnswer(text.trim());
  return (
    <AnswerForm {...props} answer={answer} action={prompt.action} tone={prompt.tone}>
      <div class="field">
        <label for={id}>{prompt.label}</label>
        <textarea
          id={id}
          class="tall"
          required={!prompt.isOptional}
          maxLength={prompt.maxLength}
          aria-describedby={`${id}-hint`}
          aria-invalid={isMissing && text !== ''}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <p class="hint" id={`${id}-hint`}>
          {prompt.hint}
        </p>
      </div>
    </AnswerForm>
  );
}
