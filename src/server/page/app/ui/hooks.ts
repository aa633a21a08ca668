/** What a view does to the document when it appears. */
import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';

/** Gives a ref for a form whose first field takes the focus when the form appears. */
export function useFirstFocus<Form extends HTMLElement>(): RefObject<Form | null> {
  const form = useRef<Form>(null);
  useLayoutEffect(() => form.current?.querySelector<HTMLElement>('input, textarea, select, button')?.focus(), []);
  return form;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Pawl`;
  }, [title]);
}
