import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import ipaddr from 'ipaddr.js';
import { aBoolean, aFunction, type Rule } from '../../core/options.js';
import { ToolError } from '../tool-error.js';

/** Which addresses may be fetched. Public ones always may. */
export interface GuardOptions {
  /** Exact host names, addresses and CIDR ranges that may be fetched though they are not public. */
  allow?: readonly string[];
  /** Allows every address, the worker's own and a cloud's metadata service included. Default: `false`. */
  allowPrivate?: boolean;
  /** Gives the IP addresses of a host name. Default: the system's resolver. */
  resolver?: (hostname: string) => Promise<readonly string[]>;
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
export async function allowedAddresses(url: URL, options: GuardOptions): Promise<readonly string[]> {
  const { allow = [], allowPrivate, resolver = systemResolver } = options;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const addresses = isIP(host) ? [host] : await resolver(host);
  if (addresses.length === 0) throw new ToolError(`The host ${host} was not found. Check its spelling.`);
  if (!addresses.every(isIP)) throw new ToolError(`The "resolver" option gave something other than IP addresses.`);
  if (allowPrivate || allow.some((entry) => isName(entry) && toName(entry) === toName(host))) return addresses;

  const ranges = allow.map(toRange).filter((range) => range !== undefined);
  for (const address of addresses.map(toDestination)) {
    if (isPublic(address) || ranges.some((range) => isIn(address, range))) continue;
    // The address is left out, so that the model cannot map a private network by its names.
    const advice = 'Use a public URL. Only the tool’s "allow" option can permit this host';
    throw new ToolError(`Refused: ${url.hostname} is not a public address. ${advice}.`);
  }
  return addresses;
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
