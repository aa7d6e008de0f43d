import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { User } from '@kubernetes/client-node';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { load } from 'js-yaml';
import { CannotRun, messageOf } from '../errors.ts';
import type { Plugin } from './plugin.ts';

export interface ClusterChoice {
  kubeconfig?: string;
  context?: string;
}

interface RawConfig {
  users?: { name?: string; user?: { tokenFile?: string } | null }[] | null;
}

/** As kubectl reads a user: it knows `tokenFile`, and finds files relative to the kubeconfig. */
function asKubectlWould(user: User, raw: RawConfig, folder: string): User {
  const tokenFile = raw.users?.find(({ name }) => name === user.name)?.user?.tokenFile;
  if (tokenFile)
    return { ...user, authProvider: { name: 'tokenFile', config: { tokenFile: resolve(folder, tokenFile) } } };
  const exec = user.exec as Plugin | undefined;
  return exec && /[/\\]/.test(exec.command)
    ? { ...user, exec: { ...exec, command: resolve(folder, exec.command) } }
    : user;
}

function readFile(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const raw = (load(readFileSync(path, 'utf8')) ?? {}) as RawConfig;
    // An empty file is fine, and so is an unfinished entry that the context does not use.
    config.loadFromString(JSON.stringify(raw), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(path));
    config.users = config.users.map((user) => asKubectlWould(user, raw, dirname(path)));
  } catch (error) {
    // The parser's further lines quote the file, which holds credentials.
    throw new CannotRun(`${path}: cannot read this kubeconfig: ${messageOf(error).split('\n')[0]}`);
  }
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
