export type Slots = <Result>(signal: AbortSignal, work: () => Promise<Result>) => Promise<Result>;

/** Runs at most `count` pieces of work at once, in order of arrival. One that is aborted leaves the queue at once. */
export function slots(count: number): Slots {
  const queue = new Set<() => void>();
  let free = count;

  function wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        queue.delete(enter);
        reject(signal.reason);
      };
      const enter = (): void => {
        queue.delete(enter);
        signal.removeEventListener('abort', leave);
        resolve();
      };
      queue.add(enter);
      signal.addEventListener('abort', leave, { once: true });
    });
  }

  return async (signal, work) => {
    signal.throwIfAborted();
    if (free > 0) free--;
    else await wait(signal);
    try {
      return await work();
    } finally {
      const [next] = queue;
      if (next) next();
      else free++;
    }
  };
}
