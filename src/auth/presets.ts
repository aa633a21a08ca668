import type { Dialect } from './dialect.js';

export interface Preset extends Dialect {
  /** The variables in which a sandboxed program gets the token, if not `<NAME>_TOKEN` alone. */
  envKeys?: readonly string[];
}

export const PRESETS: ReadonlyMap<string, Preset> = new Map(
  Object.entries<Preset>({
    github: {
      authorizeUrl: 'https://github.com/login/oauth/authorize',
      tokenUrl: 'https://github.com/login/oauth/access_token',
    },
    slack: {
      envKeys: ['SLACK_BOT_TOKEN'],
      authorizeUrl: 'https://slack.com/oauth/v2/authorize',
      tokenUrl: 'https://slack.com/api/oauth.v2.access',
      scopeParam: 'user_scope',
      scopeSeparator: ',',
      tokenField: 'authed_user',
    },
  }),
);

/** A provider's token as environment variables. Where it has several keys, the token is their values joined by colons. */
export function toVariables(provider: string, token: string): Record<string, string> {
  const keys = PRESETS.get(provider)?.envKeys ?? [`${provider.toUpperCase().replaceAll(/\W/g, '_')}_TOKEN`];
  const parts = token.split(':');
  return Object.fromEntries(
    keys.map((key, at) => [key, parts.slice(at, at + 1 < keys.length ? at + 1 : undefined).join(':')]),
  );
}
