import { generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { listen } from './proxies.ts';

export const CLIENT = { id: 'kubernetes', secret: 'hunter2+/' };

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

/** An issuer on loopback that takes each refresh token once. `mode` says where it wants the client's secret, or that it is `down`. */
export async function startIssuer({ caFile, keyFile }) {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const unused = new Set();
  const issuer = {
    mode: 'header',
    refreshes: 0,
    idToken(seconds) {
      const claims = { iss: issuer.url, aud: CLIENT.id, sub: 'ada', exp: Math.floor(Date.now() / 1000) + seconds };
      const signed = `${encode({ alg: 'RS256' })}.${encode(claims)}`;
      return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
    },
    refreshToken() {
      const token = `refresh-${randomUUID()}`;
      unused.add(token);
      return token;
    },
  };
  const grant = async (request) => {
    const form = new URLSearchParams(await text(request));
    const basic = Buffer.from(request.headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString();
    const [id, secret] =
      issuer.mode === 'header'
        ? basic.split(':').map(decodeURIComponent)
        : [form.get('client_id'), form.get('client_secret')];
    if (id !== CLIENT.id || secret !== CLIENT.secret) return [401, { error: 'invalid_client' }];
    if (form.get('grant_type') !== 'refresh_token' || !unused.delete(form.get('refresh_token')))
      return [400, { error: 'invalid_grant', error_description: form.get('refresh_token') }];
    issuer.refreshes++;
    return [200, { access_token: 'unused', id_token: issuer.idToken(3600), refresh_token: issuer.refreshToken() }];
  };
  const answer = (request) => {
    const { url, mode } = issuer;
    if (mode === 'down') return [503, {}];
    if (request.url === '/token') return grant(request);
    if (request.url === '/keys') return [200, { keys: [publicKey.export({ format: 'jwk' })] }];
    return [200, { issuer: url, token_endpoint: `${url}/token`, jwks_uri: `${url}/keys` }];
  };
  const server = createServer({ cert: readFileSync(caFile), key: readFileSync(keyFile) }, async (request, response) => {
    const [status, body] = await answer(request);
    response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
  });
  const { host, close } = await listen(server);
  return Object.assign(issuer, { url: `https://${host}`, close });
}
