import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { CannotRun } from '../errors.ts';
import { outsideRepository } from '../git-environment.ts';
import { toJson } from '../manifests/value.ts';
import type { Cluster, User } from './kubeconfig.ts';

/** A kubeconfig's `exec` entry. */
export interface Plugin {
  apiVersion?: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  provideClusterInfo?: boolean;
}

interface ExecCredential {
  status?: { token?: string; clientCertificateData?: string; clientKeyData?: string };
}

function execInfo({ apiVersion, provideClusterInfo }: Plugin, cluster: Cluster): string {
  const described = provideClusterInfo && {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': cluster.caFile ? readFileSync(cluster.caFile, 'base64') : cluster.caData,
    'proxy-url': cluster.proxyUrl,
    config: cluster.pluginConfig ?? null,
  };
  return toJson({
    apiVersion,
    kind: 'ExecCredential',
    spec: { interactive: false, cluster: described || undefined },
  });
}

function outputOf(plugin: Plugin, cluster: Cluster, seconds: number): Promise<string> {
  const { command, args, env, installHint = '' } = plugin;
  const own = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
  const child = spawn(command, args ?? [], {
    env: { ...outsideRepository(), ...own, KUBERNETES_EXEC_INFO: execInfo(plugin, cluster) },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  // It may ask the user to log in. Not inherited, so that nothing it leaves running holds our stderr open.
  child.stderr.on('data', (chunk: Buffer) => process.stderr.write(chunk));
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (chunk: string) => (output += chunk));
  let timer: NodeJS.Timeout;
  return new Promise<string>((resolve, reject) => {
    const fail = (what: string, retryable = false): void =>
      reject(new CannotRun(`the plugin ${command} ${what}`, { retryable }));
    timer = setTimeout(() => {
      child.kill('SIGKILL');
      fail(`timed out after ${seconds} s`, true);
    }, seconds * 1000);
    child.on('error', ({ code }: NodeJS.ErrnoException) =>
      fail(`${code === 'ENOENT' ? 'was not found' : `cannot be run (${code})`}. ${installHint}`),
    );
    child.on('close', (status, signal) =>
      status === 0 ? resolve(output) : fail(`failed with ${signal ?? `status ${status}`}`),
    );
  }).finally(() => clearTimeout(timer));
}

/** Runs a credential plugin as kubectl does. The client's own runner cannot be stopped, and hides the plugin's prompts. */
export async function runPlugin(plugin: Plugin, cluster: Cluster, seconds: number): Promise<Partial<User>> {
  const output = await outputOf(plugin, cluster, seconds);
  let status: ExecCredential['status'];
  try {
    ({ status } = JSON.parse(output) as ExecCredential);
  } catch {
    // The parser's message quotes its input, which here is a credential.
    throw new Error(`the plugin ${plugin.command} printed no JSON`);
  }
  const { token, clientCertificateData: cert, clientKeyData: key } = status ?? {};
  if (!token && !(cert && key)) throw new Error(`the plugin ${plugin.command} gave no token and no certificate`);
  const encode = (pem: string): string => Buffer.from(pem).toString('base64');
  return { token, ...(cert && key && { certData: encode(cert), keyData: encode(key) }) };
}
