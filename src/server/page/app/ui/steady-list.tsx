import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** About how long it takes to notice a change and hold back a click. */
const SETTLE_MS = 600;

/**
 * A list whose items ignore the pointer for a moment after they appear or move, as when the one above grows. A click
 * that was aimed at one item then cannot land on another.
 */
export function SteadyList({ children }: { children: ComponentChildren }): VNode {
  const list = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    const places = new WeakMap<HTMLElement, { top: number; timer: number }>();
    const observer = new ResizeObserver(() => {
      for (const item of list.current?.querySelectorAll<HTMLElement>(':scope > *') ?? []) {
        const place = places.get(item);
        if (place?.top === item.offsetTop) continue;
        clearTimeout(place?.timer);
        item.toggleAttribute('data-moved', true);
        const timer = window.setTimeout(() => item.removeAttribute('data-moved'), SETTLE_MS);
        places.set(item, { top: item.offsetTop, timer });
      }
    });
    // The list moves when something above it grows, and the page then grows too.
    for (const element of [list.current, document.body]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);

  return (
    <div class="cards" ref={list}>
      {children}
    </div>
  );
}
