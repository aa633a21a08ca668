import type { SignInLink } from '../core/pause.js';
import { messageOf } from '../errors/errors.js';
import type { JsonObject } from '../json/values.js';
import type { AuthRequirement } from '../tools/auth-requirement.js';
import type { RunContext } from '../tools/context.js';
import { isTokenError, isToolError, NoEffectError, SetUpError, SignInNeeded, ToolError } from '../tools/tool-error.js';
import { Credentials } from './credentials.js';
import type { Grant } from './grant.js';
import type { Links, Waiter } from './links.js';
import type { HeldProvider } from './providers.js';
import { ProviderError } from './reply.js';
import { joinScopes } from './scopes.js';
import type { Owner } from './vault.js';

type Token = Pick<Grant, 'accessToken' | 'info'>;

/**
 * What a worker asks of sign-in. The owner is always taken from a run's context, never from a call's arguments.
 * A `ToolError` says that no sign-in would help. Any other failure may pass, and comes before the tool has begun.
 */
export class Gate {
  constructor(
    private readonly providers: ReadonlyMap<string, Credentials | HeldProvider> = new Map(),
    private readonly links?: Links,
  ) {}

  /** Why a need can never be met, if it cannot. */
  findFault({ provider }: AuthRequirement): string | undefined {
    if (this.providers.has(provider)) return undefined;
    const known = [...this.providers.keys()].join(', ') || 'none';
    return (
      `It needs the OAuth or token provider "${provider}", and this worker has: ${known}. ` +
      'Add it to the "providers" of createAuth, and give that to the worker as "auth".'
    );
  }

  /** Whether the user must sign in first, as far as is known without asking the provider. */
  lacks(need: AuthRequirement, owner: Owner): Promise<boolean> {
    return this.using(
      need,
      owner,
      async (provider) => isForUsers(provider) && !(await provider.has(owner, need.scopes)),
    );
  }

  /**
   * Runs `use` with a token, and once more with another if it throws a `TokenError`. With no token to give it, this
   * throws `SignInNeeded`.
   */
  async withToken<T>(
    need: AuthRequirement,
    ctx: RunContext,
    use: (token: string, info: JsonObject) => Promise<T>,
  ): Promise<T> {
    const first = await this.token(need, ctx);
    try {
      return await use(first.accessToken, first.info ?? {});
    } catch (error) {
      if (!isTokenError(error) || ctx.signal.aborted) throw error;
      if (!error.scopes) {
        await this.using(
          need,
          ctx,
          async (provider) => provider instanceof Credentials && provider.expire(ctx, first.accessToken),
        );
      }
      const second = await this.token({ ...need, scopes: joinScopes(need.scopes, error.scopes) }, ctx);
      if (second.accessToken === first.accessToken) throw error;
      return use(second.accessToken, second.info ?? {});
    }
  }

  link(need: AuthRequirement, { user, tenant }: Owner, waiter?: Waiter): Promise<SignInLink> {
    return this.using(need, { user }, async (provider) => {
      if (!isForUsers(provider) || !this.links || user === undefined) throw new Error('It has no token just now.');
      return this.links.issue(provider, { user, tenant }, need.scopes ?? [], waiter);
    });
  }

  /** Whether the link that was made for a pause can still be followed. */
  async hasLink({ provider }: AuthRequirement, owner: Owner, pauseId: string): Promise<boolean> {
    return (await this.links?.isOpen(owner, provider, pauseId)) ?? false;
  }

  private async token(need: AuthRequirement, ctx: RunContext): Promise<Token> {
    const token = await this.using(need, ctx, (provider) => tokenFrom(provider, need, ctx));
    if (token === undefined) throw new SignInNeeded(need);
    return token;
  }

  private async using<T>(
    need: AuthRequirement,
    { user }: Owner,
    use: (provider: Credentials | HeldProvider) => Promise<T>,
  ): Promise<T> {
    const name = need.provider;
    try {
      const provider = this.providers.get(name);
      if (!provider) throw new Error(this.findFault(need));
      if (isForUsers(provider) && user === undefined) {
        throw new ToolError(
          `This call did not run, because it acts for a user of "${name}", and the run was started with no "user".`,
        );
      }
      return await use(provider);
    } catch (error) {
      if (isToolError(error)) throw error;
      const message = `Cannot get a token for "${name}": ${messageOf(error)}`;
      if (error instanceof ProviderError && error.fault === 'set_up') throw new ToolError(message);
      throw this.providers.has(name) ? new NoEffectError(message) : new SetUpError(message);
    }
  }
}

async function tokenFrom(
  provider: Credentials | HeldProvider,
  need: AuthRequirement,
  ctx: RunContext,
): Promise<Token | undefined> {
  if (provider instanceof Credentials) return provider.grant(ctx, need.scopes, ctx.signal);
  const token: unknown = (await provider.getToken({ ...ctx, scopes: need.scopes ?? [] })) || '';
  if (typeof token !== 'string') {
    const fault = `"getToken" of provider "${need.provider}" must give a string, or nothing`;
    throw new ToolError(`This call did not run, because ${fault}.`);
  }
  // A key that was read from a file often ends in a line break.
  if (token.trim() !== '') return { accessToken: token.trim() };
  throw new ToolError(`This call did not run, because there is no "${need.provider}" credential for this user.`);
}

function isForUsers(provider: Credentials | HeldProvider): provider is Credentials & { isForUsers: true } {
  return provider instanceof Credentials && provider.isForUsers;
}
