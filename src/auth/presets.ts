import type { OAuthDialect } from './dialect.js';

export interface Preset extends OAuthDialect {
  /** The provider takes PKCE from a client that has no secret, though it refuses it from one that has. */
  hasPublicPkce?: boolean;
  /** The provider answers a refresh token that is no good with status 400, and no more. */
  hasBareRefusals?: boolean;
}

/** GitHub leaves a scope out of its answer if a wider one was asked for too. */
const GITHUB_SCOPES: OAuthDialect['impliedScopes'] = {
  repo: [
    'repo:status',
    'repo_deployment',
    'public_repo',
    'repo:invite',
    'security_events',
    'admin:repo_hook',
    'write:repo_hook',
    'read:repo_hook',
  ],
  'admin:repo_hook': ['write:repo_hook', 'read:repo_hook'],
  'write:repo_hook': ['read:repo_hook'],
  'admin:org': ['write:org', 'read:org', 'manage_runners:org'],
  'write:org': ['read:org'],
  'admin:public_key': ['write:public_key', 'read:public_key'],
  'write:public_key': ['read:public_key'],
  'admin:gpg_key': ['write:gpg_key', 'read:gpg_key'],
  'write:gpg_key': ['read:gpg_key'],
  'admin:ssh_signing_key': ['write:ssh_signing_key', 'read:ssh_signing_key'],
  'write:ssh_signing_key': ['read:ssh_signing_key'],
  'admin:enterprise': ['manage_runners:enterprise', 'manage_billing:enterprise', 'read:enterprise'],
  user: ['read:user', 'user:email', 'user:follow'],
  project: ['read:project'],
  'write:discussion': ['read:discussion'],
  'write:packages': ['read:packages'],
  audit_log: ['read:audit_log'],
  codespace: ['codespace:secrets'],
};

/** At Calendly, a scope to write includes the one to read. */
const CALENDLY_DOMAINS = ['availability', 'event_types', 'organizations', 'scheduled_events', 'webhooks'];

export const PRESETS: ReadonlyMap<string, Preset> = new Map(
  Object.entries<Preset>({
    asana: {
      authorizeUrl: 'https://app.asana.com/-/oauth_authorize',
      tokenUrl: 'https://app.asana.com/-/oauth_token',
      revokeUrl: 'https://app.asana.com/-/oauth_revoke',
    },
    bitbucket: {
      authorizeUrl: 'https://bitbucket.org/site/oauth2/authorize',
      tokenUrl: 'https://bitbucket.org/site/oauth2/access_token',
      clientAuth: 'basic',
      scopeParam: false,
    },
    // Its revocation endpoint takes the secret in the form, unlike its token endpoint.
    calendly: {
      authorizeUrl: 'https://auth.calendly.com/oauth/authorize',
      tokenUrl: 'https://auth.calendly.com/oauth/token',
      clientAuth: 'basic',
      impliedScopes: Object.fromEntries(CALENDLY_DOMAINS.map((domain) => [`${domain}:write`, [`${domain}:read`]])),
    },
    discord: {
      authorizeUrl: 'https://discord.com/oauth2/authorize',
      tokenUrl: 'https://discord.com/api/oauth2/token',
      revokeUrl: 'https://discord.com/api/oauth2/token/revoke',
      clientAuth: 'basic',
      authorizeParams: { prompt: 'consent' },
    },
    facebook: {
      authorizeUrl: 'https://www.facebook.com/v22.0/dialog/oauth',
      tokenUrl: 'https://graph.facebook.com/v22.0/oauth/access_token',
    },
    github: {
      authorizeUrl: 'https://github.com/login/oauth/authorize',
      tokenUrl: 'https://github.com/login/oauth/access_token',
      impliedScopes: GITHUB_SCOPES,
    },
    google: {
      authorizeUrl: 'https://accounts.google.com/o/oauth2/v2/auth',
      tokenUrl: 'https://oauth2.googleapis.com/token',
      revokeUrl: 'https://oauth2.googleapis.com/revoke',
      // Without the prompt, only a user's first sign-in gives a refresh token.
      authorizeParams: { access_type: 'offline', prompt: 'consent' },
      impliedScopes: {
        'https://www.googleapis.com/auth/userinfo.email': ['email'],
        'https://www.googleapis.com/auth/userinfo.profile': ['profile'],
      },
    },
    hubspot: {
      authorizeUrl: 'https://app.hubspot.com/oauth/authorize',
      // HubSpot retires /oauth/v1/token in February 2027.
      tokenUrl: 'https://api.hubapi.com/oauth/2026-03/token',
      revokeUrl: 'https://api.hubapi.com/oauth/2026-03/token/revoke',
    },
    jira: {
      authorizeUrl: 'https://auth.atlassian.com/authorize',
      tokenUrl: 'https://auth.atlassian.com/oauth/token',
      scopes: ['offline_access'],
      authorizeParams: { audience: 'api.atlassian.com', prompt: 'consent' },
    },
    linear: {
      authorizeUrl: 'https://linear.app/oauth/authorize',
      tokenUrl: 'https://api.linear.app/oauth/token',
      revokeUrl: 'https://api.linear.app/oauth/revoke',
      scopeSeparator: ',',
      // A link must name a scope, and every token has this one.
      scopes: ['read'],
      authorizeParams: { actor: 'user' },
      impliedScopes: { write: ['read', 'issues:create', 'comments:create'] },
    },
    linkedin: {
      authorizeUrl: 'https://www.linkedin.com/oauth/v2/authorization',
      tokenUrl: 'https://www.linkedin.com/oauth/v2/accessToken',
      pkce: false,
    },
    mailchimp: {
      authorizeUrl: 'https://login.mailchimp.com/oauth2/authorize',
      tokenUrl: 'https://login.mailchimp.com/oauth2/token',
      scopeParam: false,
    },
    notion: {
      authorizeUrl: 'https://api.notion.com/v1/oauth/authorize',
      tokenUrl: 'https://api.notion.com/v1/oauth/token',
      clientAuth: 'basic',
      scopeParam: false,
      authorizeParams: { owner: 'user' },
      tokenFormat: 'json',
      tokenHeaders: { 'notion-version': '2026-03-11' },
    },
    reddit: {
      authorizeUrl: 'https://www.reddit.com/api/v1/authorize',
      tokenUrl: 'https://www.reddit.com/api/v1/access_token',
      revokeUrl: 'https://www.reddit.com/api/v1/revoke_token',
      clientAuth: 'basic',
      authorizeParams: { duration: 'permanent' },
      hasBareRefusals: true,
    },
    salesforce: {
      authorizeUrl: 'https://login.salesforce.com/services/oauth2/authorize',
      tokenUrl: 'https://login.salesforce.com/services/oauth2/token',
      revokeUrl: 'https://login.salesforce.com/services/oauth2/revoke',
      impliedScopes: {
        full: ['api', 'web', 'chatter_api', 'visualforce', 'id', 'profile', 'email', 'address', 'phone'],
        id: ['profile', 'email', 'address', 'phone'],
      },
      // A token lasts as long as the org's sessions, which is two hours unless an administrator changes it.
      lifetimeMs: 3_600_000,
    },
    slack: {
      authorizeUrl: 'https://slack.com/oauth/v2/authorize',
      tokenUrl: 'https://slack.com/api/oauth.v2.access',
      scopeParam: 'user_scope',
      scopeSeparator: ',',
      tokenField: 'authed_user',
      pkce: false,
      hasPublicPkce: true,
    },
    spotify: {
      authorizeUrl: 'https://accounts.spotify.com/authorize',
      tokenUrl: 'https://accounts.spotify.com/api/token',
      clientAuth: 'basic',
    },
    x: {
      authorizeUrl: 'https://x.com/i/oauth2/authorize',
      tokenUrl: 'https://api.x.com/2/oauth2/token',
      revokeUrl: 'https://api.x.com/2/oauth2/revoke',
      clientAuth: 'basic',
      scopes: ['offline.access'],
    },
    zoom: {
      authorizeUrl: 'https://zoom.us/oauth/authorize',
      tokenUrl: 'https://zoom.us/oauth/token',
      revokeUrl: 'https://zoom.us/oauth/revoke',
      clientAuth: 'basic',
    },
  }),
);
