// The client library's own refresh sends no client secret, ignores idp-certificate-authority and saves nothing.
import { CannotRun, describeFileError, messageOf } from '../errors.ts';
import { child, type Value } from '../manifests/value.ts';
import { plain } from '../report/plain.ts';
import { readKubeconfig, updateUser, type User } from './kubeconfig.ts';
import { exchange, isTransient, routeTo, type Answer } from './transport.ts';

type Settings = Partial<Record<string, string>>;

const MARGIN_SECONDS = 10;

const settingsOf = (user: User | null): Settings =>
  (user?.authProvider as { config?: Settings } | undefined)?.config ?? {};

/** A parser's message would quote the text, which here is a credential. */
function fieldIn(json: string, key: string): Value | undefined {
  try {
    return child(JSON.parse(json) as Value, key);
  } catch {
    return undefined;
  }
}

function validToken({ 'id-token': token }: Settings): string | undefined {
  const expiry = fieldIn(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString(), 'exp');
  return Number(expiry) > Date.now() / 1000 + MARGIN_SECONDS ? token : undefined;
}

function failure({ status }: Answer, what: string): CannotRun {
  const retryable = status >= 500 || status === 429;
  return new CannotRun(`the OIDC issuer ${what} (status ${status})${retryable ? '' : '. Log in again'}`, { retryable });
}

async function refresh(settings: Settings, seconds: number): Promise<{ 'id-token': string; 'refresh-token': string }> {
  const { 'idp-issuer-url': issuer, 'client-id': id, 'client-secret': secret, 'refresh-token': current } = settings;
  if (!issuer || !id || !current)
    throw new CannotRun('the OIDC id-token has run out, and the kubeconfig lacks what renews it. Log in again');
  // Unlike a kubeconfig's other paths, kubectl takes this one from the working directory.
  const { 'idp-certificate-authority': caFile, 'idp-certificate-authority-data': caData } = settings;
  const send = async (server: string, form?: Record<string, string>, auth?: string): Promise<Answer> => {
    const route = await routeTo({ name: 'issuer', server, caFile, caData, skipTLSVerify: false }, seconds);
    const signal = AbortSignal.timeout(seconds * 1000);
    const body = form && Buffer.from(new URLSearchParams(form).toString());
    const post = body && { method: 'POST', headers: { 'Content-Type': 'application/x-www-form-urlencoded' } };
    try {
      return await exchange(server, { ...route, ...post, auth, signal }, body);
    } catch (error) {
      const cause = signal.aborted ? `timed out after ${seconds} s` : messageOf(error);
      throw new CannotRun(`the OIDC issuer: ${cause}`, { retryable: signal.aborted || isTransient(error) });
    }
  };

  const discovery = await send(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const endpoint = fieldIn(discovery.content, 'token_endpoint');
  if (typeof endpoint !== 'string') throw failure(discovery, 'names no token endpoint');
  const grant = { grant_type: 'refresh_token', refresh_token: current };
  // Providers differ in where they want the client named, so kubectl tries both ways.
  let answer = await send(endpoint, grant, [id, secret ?? ''].map(encodeURIComponent).join(':'));
  if (answer.status !== 200)
    answer = await send(endpoint, { ...grant, client_id: id, ...(secret && { client_secret: secret }) });
  const [token, next] = [fieldIn(answer.content, 'id_token'), fieldIn(answer.content, 'refresh_token')];
  if (typeof token !== 'string') throw failure(answer, 'gave no new id-token');
  return { 'id-token': token, 'refresh-token': (typeof next === 'string' && next) || current };
}

/** The token of an `auth-provider` named oidc, refreshed if it has run out. */
export async function oidcToken(user: User, seconds: number): Promise<string> {
  const path = user.kubeconfig as string;
  // Another program, or an earlier request, may have refreshed it meanwhile.
  const settings = settingsOf(validToken(settingsOf(user)) ? user : readKubeconfig(path).getUser(user.name));
  const token = validToken(settings);
  if (token) return token;
  const config = await refresh(settings, seconds);
  try {
    // Many providers take a refresh token only once, so keeping the new one to ourselves would log kubectl out.
    updateUser(path, user.name, { 'auth-provider': { config } });
  } catch (error) {
    // A mounted Secret is read-only, and the token is good all the same.
    console.error(plain(`syncguard: ${path}: cannot save the refreshed OIDC token: ${describeFileError(error)}`));
  }
  return config['id-token'];
}
