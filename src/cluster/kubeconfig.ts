import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig, type User } from '@kubernetes/client-node';
import { CannotRun, messageOf } from '../errors.ts';

export interface ClusterChoice {
  kubeconfig?: string;
  context?: string;
}

interface ExecPlugin {
  apiVersion?: string;
  command?: string;
  env?: { name: string; value: string }[] | null;
}

/** As kubectl runs a credential plugin: told which version to speak, and found relative to its kubeconfig. */
function asKubectlWould(user: User, folder: string): User {
  const exec = user.exec as ExecPlugin | undefined;
  if (!exec?.command) return user;
  const info = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } });
  const command = /[/\\]/.test(exec.command) ? resolve(folder, exec.command) : exec.command;
  return {
    ...user,
    exec: { ...exec, command, env: [{ name: 'KUBERNETES_EXEC_INFO', value: info }, ...(exec.env ?? [])] },
  };
}

function readFile(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(path);
  } catch (error) {
    // The parser's further lines quote the file, which holds credentials.
    throw new CannotRun(`${path}: cannot read this kubeconfig: ${messageOf(error).split('\n')[0]}`);
  }
  config.users = config.users.map((user) => asKubectlWould(user, dirname(path)));
  return config;
}

/** The client's own merge lets the last file pick the context, and falls back to localhost. kubectl lets the first win. */
export function loadKubeconfig({ kubeconfig, context }: ClusterChoice): KubeConfig {
  const searched = (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const files = (kubeconfig === undefined ? searched.filter((path) => existsSync(path)) : [kubeconfig]).map(readFile);
  const config = new KubeConfig();
  if (files.length > 0) {
    config.loadFromOptions({
      clusters: files.flatMap(({ clusters }) => clusters),
      users: files.flatMap(({ users }) => users),
      contexts: files.flatMap(({ contexts }) => contexts),
      currentContext: files.map(({ currentContext }) => currentContext).find(Boolean),
    });
  } else if (process.env.KUBERNETES_SERVICE_HOST) {
    config.loadFromCluster();
  } else {
    throw new CannotRun(`no kubeconfig at ${searched.join(', ')}, and this is not a pod. Name one with --kubeconfig`);
  }
  if (context !== undefined) config.setCurrentContext(context);
  if (!config.getCurrentCluster()) {
    throw new CannotRun(
      config.currentContext
        ? `the kubeconfig has no context "${config.currentContext}" with a cluster`
        : 'the kubeconfig has no current context. Name one with --context',
    );
  }
  return config;
}
