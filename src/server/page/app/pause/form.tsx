import type { ComponentChildren, VNode } from 'preact';
import type { Answer } from '../api.js';
import { useFirstFocus } from '../ui/hooks.js';

export interface FormProps {
  onAnswer: (answer: Answer) => void;
  onCancel: () => void;
}

interface Props extends FormProps {
  /** What the form would send now. It is absent while something is missing or wrong. */
  answer: Answer | undefined;
  action: string;
  tone?: 'primary' | 'danger';
  children: ComponentChildren;
}

/** What all the forms on a card share. */
export function AnswerForm({ answer, action, tone = 'primary', children, onAnswer, onCancel }: Props): VNode {
  const form = useFirstFocus<HTMLFormElement>();

  function submit(event: Event): void {
    event.preventDefault();
    if (answer) onAnswer(answer);
    else form.current?.querySelector<HTMLElement>('[aria-invalid=true]')?.focus();
  }

  return (
    <form ref={form} onSubmit={submit} onKeyDown={holdEnter}>
      {children}
      <div class="buttons">
        <button type="submit" class={tone}>
          {action}
        </button>
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
      </div>
    </form>
  );
}

/** A habitual Enter must neither decide with an edit half made, nor add a line to a value such as an account number. */
function holdEnter(event: KeyboardEvent): void {
  const held = event.shiftKey ? 'input, select' : 'input, select, textarea[rows="1"]';
  if (event.key === 'Enter' && event.target instanceof Element && event.target.matches(held)) event.preventDefault();
}
