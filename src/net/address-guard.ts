/** Judges which addresses a URL that a model or a remote server chose may lead to. */
import { lookup } from 'node:dns/promises';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { domainToASCII } from 'node:url';
import ipaddr from 'ipaddr.js';
import { aBoolean, aFunction, type Rule } from '../options/rules.js';

/** Which addresses may be reached. Public ones always may. */
export interface GuardOptions {
  /** Exact host names, addresses and CIDR ranges that may be reached though they are not public. */
  allow?: readonly string[];
  /** Allows every address, the worker's own and a cloud's metadata service included. Default: `false`. */
  allowPrivate?: boolean;
  /** Gives the IP addresses of a host name. Default: the system's resolver. */
  resolver?: (hostname: string) => Promise<readonly string[]>;
}

export interface Guard extends GuardOptions {
  /** URLs that the user wrote. Their origins are reached wherever they lead. */
  trusted?: readonly (string | URL)[];
}

/** The guard did not let a connection begin, so nothing was sent. */
export class AddressError extends Error {
  override readonly name = 'AddressError';

  /** `code` is set if the host does not exist, and is absent if it was refused. */
  constructor(
    message: string,
    readonly code?: 'ENOTFOUND',
  ) {
    super(message);
  }
}

export const GUARD_RULES: Record<keyof GuardOptions, Rule> = {
  allow: {
    expected: 'a list of host names, addresses or CIDR ranges, such as ["wiki.internal", "10.1.0.0/16"]',
    accepts: (value) =>
      Array.isArray(value) && value.every((entry) => typeof entry === 'string' && (toRange(entry) || isName(entry))),
  },
  allowPrivate: aBoolean,
  resolver: aFunction,
};

export interface PinnedOptions {
  agent: false;
  lookup: LookupFunction;
  autoSelectFamily: true;
}

type Address = ipaddr.IPv4 | ipaddr.IPv6;
type Range = [Address, number];

/** The only part of IPv6 that is given out for public use. */
const GLOBAL_IPV6 = '2000::/3';
/** Azure serves each machine its settings from this address, which lies in a public range. */
const AZURE_HOST = '168.63.129.16';

/**
 * The addresses of a URL's host, if all of them are allowed. Connect to these and no others, as a second look-up
 * could give another answer. `URL` has already rewritten spellings such as `0x7f.1`.
 */
export async function allowedAddresses(url: URL, guard: Guard): Promise<readonly string[]> {
  const host = hostOf(url);
  const addresses = await resolve(host, guard);
  if (addresses.length === 0)
    throw new AddressError(`The host ${host} was not found. Check its spelling.`, 'ENOTFOUND');
  if (isTrusted(url, guard) || allowsName(host, guard)) return addresses;
  if (addresses.every((address) => allowsAddress(address, guard))) return addresses;
  // The address is left out, so that the model cannot map a private network by its names.
  throw new AddressError(`Refused: ${url.hostname} is not a public address. Only the "allow" option can permit it.`);
}

/** Options for Node's HTTP client that let it connect only to addresses that the guard allows for this URL. */
export async function pinnedOptions(url: URL, guard: Guard): Promise<PinnedOptions> {
  const pinned = (await allowedAddresses(url, guard)).map((address) => ({ address, family: isIP(address) }));
  // A synchronous answer would let a failed connection raise its error before the request listens for it.
  const lookup: LookupFunction = (_host, _options, answer) => void setImmediate(answer, null, pinned);
  // A shared agent could reuse a connection that was opened under other rules, or go through a proxy.
  return { agent: false, lookup, autoSelectFamily: true };
}

/** Whether the user wrote this origin. The https form of an http one counts too, as servers redirect to it. */
export function isTrusted(url: URL, { trusted = [] }: Guard): boolean {
  return trusted
    .map((each) => new URL(each))
    .some(({ origin, hostname, port }) => url.origin === origin || (!port && url.origin === `https://${hostname}`));
}

/** Whether `allow` names this host, which may then be reached at any address. */
export function allowsName(host: string, { allow = [] }: GuardOptions): boolean {
  return allow.some((entry) => isName(entry) && toName(entry) === toName(host));
}

/** Whether an IP address is public, or is one that the options allow. */
export function allowsAddress(text: string, { allow = [], allowPrivate }: GuardOptions): boolean {
  const address = toDestination(text);
  if (allowPrivate || isPublic(address)) return true;
  return allow.map(toRange).some((range) => range !== undefined && isIn(address, range));
}

/** A URL's host name or address, without the brackets of IPv6. */
export function hostOf(url: string | URL): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, '');
}

/** A host's addresses. The list is empty if the host does not exist. */
export async function resolve(host: string, { resolver = systemResolver }: GuardOptions): Promise<readonly string[]> {
  const addresses = isIP(host) ? [host] : await resolver(host);
  if (!addresses.every(isIP)) throw new AddressError('The "resolver" option gave something other than IP addresses.');
  return addresses;
}

/** Whether a host's name or address is this machine's own. An IPv6 address may be in brackets, as in a URL. */
export function isLoopback(host: string): boolean {
  const address = host.replace(/^\[(.*)\]$/, '$1');
  if (!isIP(address)) return address.toLowerCase() === 'localhost';
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8);
  loopback.addAddress('::1', 'ipv6');
  return loopback.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4');
}

/** Whether a server's `host:port`, whose port may be left out, is on loopback. */
export function isLoopbackAddress(address: string): boolean {
  return isLoopback(address) || isLoopback(address.replace(/:\d+$/, ''));
}

async function systemResolver(hostname: string): Promise<string[]> {
  try {
    return (await lookup(hostname, { all: true })).map(({ address }) => address);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTFOUND') return [];
    throw error;
  }
}

/** A mapped or NAT64 address stands for the IPv4 address in its last four bytes. */
function toDestination(text: string): Address {
  const address = ipaddr.parse(text);
  const wrapsIPv4 = ['::ffff:0:0/96', '64:ff9b::/96'].some((range) => isIn(address, ipaddr.parseCIDR(range)));
  return wrapsIPv4 ? ipaddr.fromByteArray(address.toByteArray().slice(-4)) : address;
}

function isPublic(address: Address): boolean {
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv4' ? address.toString() !== AZURE_HOST : isIn(address, ipaddr.parseCIDR(GLOBAL_IPV6));
}

function isIn(address: Address, range: Range): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}

function toRange(entry: string): Range | undefined {
  // The library would read "10/8" as 0.0.0.10/8, so only the usual spelling is accepted.
  const family = isIP(entry.split('/')[0] ?? '');
  const cidr = entry.includes('/') ? entry : `${entry}/${family === 4 ? 32 : 128}`;
  return family !== 0 && ipaddr.isValidCIDR(cidr) ? ipaddr.parseCIDR(cidr) : undefined;
}

function isName(entry: string): boolean {
  return /^[\p{L}\p{M}\p{N}_.-]+$/u.test(entry) && toName(entry) !== '' && !isIP(toName(entry));
}

function toName(host: string): string {
  return domainToASCII(host).replace(/\.$/, '');
}
