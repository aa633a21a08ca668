import { render, type VNode } from 'preact';
import { useCallback, useLayoutEffect, useState } from 'preact/hooks';
import { currentKey, type Me, readMe, refusals, setKey } from './api.js';
import { usePolling } from './polling.js';
import { Shell } from './shell.js';
import { SignIn } from './sign-in.js';
import { Loading, Outage } from './ui/states.js';

type Session = { state: 'checking' } | { state: 'signed-out'; wasRefused: boolean } | { state: 'signed-in'; me: Me };

/** Finds out who is here, and asks for a key if the server does not know. */
function App(): VNode {
  const [session, setSession] = useState<Session>({ state: 'checking' });

  useLayoutEffect(() => {
    function askForKey(): void {
      const wasRefused = currentKey() !== undefined;
      setKey(undefined);
      setSession((old) => (old.state === 'signed-out' ? old : { state: 'signed-out', wasRefused }));
    }
    refusals.addEventListener('unauthorized', askForKey);
    return () => refusals.removeEventListener('unauthorized', askForKey);
  }, []);

  function switchKey(key: string | undefined): void {
    setKey(key);
    setSession({ state: 'checking' });
  }

  switch (session.state) {
    case 'checking':
      return <Checking onKnown={setSession} />;
    case 'signed-out':
      return <SignIn wasRefused={session.wasRefused} onKey={switchKey} />;
    case 'signed-in':
      return <Shell me={session.me} onSignOut={currentKey() ? () => switchKey(undefined) : undefined} />;
  }
}

function Checking({ onKnown }: { onKnown: (session: Session) => void }): VNode {
  const error = usePolling(
    useCallback(async () => void onKnown({ state: 'signed-in', me: await readMe() }), [onKnown]),
  );
  return (
    <main>
      <h1 class="unseen">Pawl</h1>
      <Loading />
      <Outage error={error} />
    </main>
  );
}

render(<App />, document.getElementById('app') ?? document.body);
