// npm's readers of NO_PROXY know no address ranges, nor that example.com covers its subdomains. Clusters rely on both.
import { BlockList, isIP } from 'node:net';
import { withScheme } from './kubeconfig.ts';

const LOOPBACK = ['127.0.0.0/8', '::1'];

/** An IPv6 address loses its brackets. */
export const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, '');

function isInRange(address: string, base: string, bits?: number): boolean {
  const familyOf = (text: string): 'ipv4' | 'ipv6' => (isIP(text) === 4 ? 'ipv4' : 'ipv6');
  const width = isIP(base) === 4 ? 32 : 128;
  if (isIP(address) !== isIP(base) || (bits ?? 0) > width) return false;
  const range = new BlockList();
  range.addSubnet(base, bits ?? width, familyOf(base));
  return range.check(address, familyOf(address));
}

/** Whether one item of NO_PROXY takes in the address, as Go reads it. */
function exempts(item: string, url: URL): boolean {
  if (item === '*') return true;
  const [host, port] = [hostOf(url), url.port || '443'];
  const [, base = '', bits] = /^(.*)\/(\d+)$/.exec(item) ?? [];
  if (isIP(base)) return isInRange(host, base, Number(bits));
  const [, name = item, onlyPort = port] = /^\[(.*)\]:(\d+)$/.exec(item) ?? /^([^:]*):(\d+)$/.exec(item) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (isIP(name)) return isInRange(host, name);
  // With a dot in front, a name stands for its subdomains alone.
  return !isIP(host) && (host === name || host.endsWith(`.${name.replace(/^\*?\./, '')}`));
}

export function parseProxy(text: string): URL | undefined {
  // kubectl leaves the server's name to a SOCKS proxy, which alone may know it. Node's agent does so only for socks5h.
  const address = withScheme(text).replace(/^socks5:/i, 'socks5h:');
  return /^(https?|socks\w*):/i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
}

/** The proxy that kubectl would take from the environment for an https:// address. */
export function proxyFromEnvironment(url: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const exempt = [...LOOPBACK, ...(env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',')];
  if (url.protocol !== 'https:' || url.hostname === 'localhost') return undefined;
  return exempt.some((item) => exempts(item.trim(), url)) ? undefined : env.HTTPS_PROXY || env.https_proxy || undefined;
}
