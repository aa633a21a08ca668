import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useFirstFocus, useTitle } from './ui/hooks.js';

export function SignIn({ wasRefused, onKey }: { wasRefused: boolean; onKey: (key: string) => void }): VNode {
  const [key, setKey] = useState('');
  useTitle('Sign in');

  function submit(event: Event): void {
    event.preventDefault();
    onKey(key.trim());
  }

  return (
    <main class="sign-in">
      <form class="panel" ref={useFirstFocus<HTMLFormElement>()} onSubmit={submit}>
        <img src="assets/icon.svg" alt="" width="44" height="44" />
        <h1>Sign in to Pawl</h1>
        <label>
          Access key
          <input
            type="password"
            autocomplete="current-password"
            required
            pattern="\s*[!-~][ -~]*\s*"
            title="A key has only plain letters, digits and punctuation."
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </label>
        {wasRefused && (
          <p class="fault" role="alert">
            That key was not accepted. Check it and try again.
          </p>
        )}
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="hint">
          Whoever runs this service can give you a key. If you usually sign in on another page, do that and reload this
          one.
        </p>
      </form>
    </main>
  );
}
