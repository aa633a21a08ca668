/** gRPC says only that it could not connect, so this makes one handshake of its own to learn why. */
import { isIP } from 'node:net';
import { type ConnectionOptions, connect, createSecureContext } from 'node:tls';
import type { TLSConfig } from '@temporalio/client';
import { messageOf } from '../errors/errors.js';
import { findPemFault } from './pem.js';
import type { Settings } from './settings.js';

const HANDSHAKE_TIMEOUT_MS = 1_500;
const DEFAULT_PORT = 7233;
const [CERT, KEY, CA] = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map((name) => `TEMPORAL_TLS_${name}_PATH`);

interface Handshake {
  /** Whether the server got as far as showing a certificate. */
  isTls: boolean;
  /** Node's code for why that certificate is not trusted. */
  distrust?: string;
  /** Node's code for what ended the connection, unless the server spoke first. */
  error?: string;
}

/** Says what is wrong with the certificates and the key, if anything is. */
export function findFilesFault({ clientCertPair, serverRootCACertificate }: TLSConfig): string | undefined {
  const files = [
    [CA, serverRootCACertificate, 'CERTIFICATE'],
    [CERT, clientCertPair?.crt, 'CERTIFICATE'],
    [KEY, clientCertPair?.key, 'PRIVATE KEY'],
  ] as const;
  for (const [variable, bytes, kind] of files) {
    const fault = bytes && findPemFault(Buffer.from(bytes), kind);
    if (fault) return `The file in ${variable}, or the text in its _DATA twin, ${fault}.`;
  }
  try {
    createSecureContext(toNodeOptions({ clientCertPair }));
    return undefined;
  } catch (error) {
    return `The client's certificate and key cannot be used together (${messageOf(error)}). Check ${CERT} and ${KEY}.`;
  }
}

/** Completes the sentence "Temporal at this address …", if TLS is why it cannot be reached. */
export async function findTlsFault({
  address,
  apiKey,
  tls = apiKey !== undefined,
}: Settings): Promise<string | undefined> {
  const config = typeof tls === 'object' ? tls : {};
  const { isTls, distrust, error = '' } = await shakeHands(address, config).catch((): Handshake => ({ isTls: false }));
  const isAlert = /_ALERT_/.test(error);
  if (!tls) return isTls || isAlert ? 'expects TLS. Set TEMPORAL_TLS=true.' : undefined;
  if (distrust === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return 'has a certificate for another name. Correct the address, or set TEMPORAL_TLS_SERVER_NAME.';
  if (distrust === 'CERT_HAS_EXPIRED') return 'has a certificate that has expired. Renew it.';
  if (distrust) return `has a certificate that is not trusted (${distrust}). Name its authority in ${CA}.`;
  if (isAlert || (isTls && error)) {
    return config.clientCertPair
      ? `refused the client's certificate (${error}). Set ${CERT} to a current one from an authority that it trusts.`
      : `asks for a client certificate (${error}). Set ${CERT} and ${KEY}.`;
  }
  const isPlain = /^(ERR_SSL_|ECONNRESET|EPROTO)/.test(error);
  return isPlain ? 'does not answer in TLS. If it has none, set TEMPORAL_TLS=false.' : undefined;
}

/** Makes one TLS handshake, and sends nothing else. */
async function shakeHands(address: string, config: TLSConfig): Promise<Handshake> {
  const { hostname, port } = new URL(`grpc://${address}`);
  const host = hostname.replace(/^\[(.*)\]$/, '$1');
  const name = config.serverNameOverride ?? host;
  const socket = connect({
    ...toNodeOptions(config),
    host,
    port: Number(port) || DEFAULT_PORT,
    servername: isIP(name) ? undefined : name,
    ALPNProtocols: ['h2'],
  });
  let isTls = false;
  socket.once('secureConnect', () => {
    isTls = true;
  });
  // In TLS 1.3 a server refuses a client only after the handshake. One that accepts it speaks first, in HTTP/2.
  return new Promise<Handshake>((resolve) => {
    socket.setTimeout(HANDSHAKE_TIMEOUT_MS, () => resolve({ isTls }));
    socket.once('data', () => resolve({ isTls }));
    socket.once('end', () => resolve({ isTls, error: 'ECONNRESET' }));
    socket.on('error', ({ code }: NodeJS.ErrnoException) =>
      resolve(socket.authorizationError ? { isTls: true, distrust: code } : { isTls, error: code }),
    );
  }).finally(() => socket.destroy());
}

function toNodeOptions({ serverRootCACertificate: ca, clientCertPair: pair }: TLSConfig): ConnectionOptions {
  return { ca: ca && Buffer.from(ca), cert: pair && Buffer.from(pair.crt), key: pair && Buffer.from(pair.key) };
}
