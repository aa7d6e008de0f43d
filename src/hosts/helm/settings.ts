import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { ClusterChoice, Overrides } from '../../cluster/kubeconfig.ts';
import { append, words } from '../../collections.ts';
import type { ApplyWay, HelmRun } from '../../kubernetes/sync-markers.ts';
import type { Process } from './process.ts';

/** Helm's flags that pick the cluster, the user and the namespace, and the variable that each overrides. */
const VARIABLES = {
  namespace: 'HELM_NAMESPACE',
  kubeconfig: undefined,
  'kube-context': 'HELM_KUBECONTEXT',
  'kube-apiserver': 'HELM_KUBEAPISERVER',
  'kube-ca-file': 'HELM_KUBECAFILE',
  'kube-tls-server-name': 'HELM_KUBETLS_SERVER_NAME',
  'kube-insecure-skip-tls-verify': 'HELM_KUBEINSECURE_SKIP_TLS_VERIFY',
  'kube-token': 'HELM_KUBETOKEN',
  'kube-as-user': 'HELM_KUBEASUSER',
  'kube-as-group': 'HELM_KUBEASGROUPS',
} as const;

type Flag = keyof typeof VARIABLES;

const SWITCH: Flag = 'kube-insecure-skip-tls-verify';
const GO_TRUE = words('1 t T true True TRUE');
const SHORT_FLAGS = { namespace: 'n', values: 'f', labels: 'l', output: 'o', 'show-only': 's', 'api-versions': 'a' };
/** Their values may look like flags. */
const FREE_TEXT_FLAGS = words('post-renderer-args description password username');

export interface HelmSettings extends ClusterChoice {
  overrides: Overrides;
  namespace?: string;
  /** Its flags were seen, and it installs or upgrades. So this is where the manifests go. */
  applies: boolean;
  /** How it applies them, if it does. */
  run?: HelmRun;
}

function parse(args: string[], freeText: readonly string[]): { flags: Map<string, string[]>; positionals: string[] } {
  const takesValue = [...Object.keys(VARIABLES).filter((name) => name !== SWITCH), ...freeText];
  const options = Object.fromEntries([
    ...takesValue.map((name) => [name, { type: 'string' }] as const),
    ...Object.entries(SHORT_FLAGS).map(([name, short]) => [name, { type: 'string', short }] as const),
  ]);
  const { tokens, positionals } = parseArgs({ args, options, strict: false, tokens: true });
  const flags = new Map<string, string[]>();
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const value = token.rawName === '-n' ? token.value?.replace(/^=/, '') : token.value;
    append(flags, token.name, value ?? 'true');
  }
  return { flags, positionals };
}

/** Helm 3 applies client-side. Helm 4, which runs syncguard as its plugin, installs server-side unless it is told otherwise. */
function runOf(args: string[], command: 'install' | 'upgrade'): HelmRun {
  // It is a switch for an install, and takes a value for an upgrade.
  const { flags } = parse(args, [...FREE_TEXT_FLAGS, ...(command === 'upgrade' ? ['server-side'] : [])]);
  const isOn = (flag: string): boolean => GO_TRUE.includes(flags.get(flag)?.at(-1) ?? '');
  const serverSide = flags.get('server-side')?.at(-1) ?? (command === 'install' ? 'true' : 'auto');
  const wayOf = (): ApplyWay | undefined => {
    if (isOn('force') || isOn('force-replace')) return 'replace';
    if (process.env.HELM_PLUGIN_NAME !== 'syncguard') return 'client-side';
    return serverSide === 'auto' ? undefined : GO_TRUE.includes(serverSide) ? 'server-side' : 'client-side';
  };
  return { way: wayOf(), forcesConflicts: isOn('force-conflicts'), createsNamespace: isOn('create-namespace') };
}

/** Helm hands a post-renderer none of its flags, and a script between the two may change the environment. */
export function helmSettings(helm: Process | undefined): HelmSettings {
  const { args = [], cwd = '.', env = process.env } = helm ?? {};
  // Helm reads its line twice. The first time, it takes "--post-renderer-args --namespace=shop" for a flag of its own.
  const [early, { flags, positionals }] = [parse(args, []), parse(args, FREE_TEXT_FLAGS)];
  const given = (flag: Flag): string[] | undefined => flags.get(flag) ?? early.flags.get(flag);
  const text = (flag: Flag): string | undefined => (given(flag)?.at(-1) ?? env[VARIABLES[flag] ?? '']) || undefined;
  const path = (flag: Flag): string | undefined => text(flag) && resolve(cwd, text(flag) ?? '');
  const groups =
    given('kube-as-group') ??
    text('kube-as-group')
      ?.replace(/^[, ]+|[, ]+$/g, '')
      .split(',');
  const command = positionals.find((word) => ['install', 'upgrade', 'template'].includes(word));
  const [server, tlsServerName, caFile] = [text('kube-apiserver'), text('kube-tls-server-name'), path('kube-ca-file')];
  const skipTLSVerify = GO_TRUE.includes(text(SWITCH) ?? '');
  const [token, impersonateUser] = [text('kube-token'), text('kube-as-user')];
  const applies = command === 'install' || command === 'upgrade';
  return {
    applies,
    run: applies ? runOf(args, command) : undefined,
    // HELM_NAMESPACE alone says nothing, where a -n may be out of sight.
    namespace: helm && text('namespace'),
    kubeconfig: path('kubeconfig'),
    searchPath: env.KUBECONFIG ?? '',
    context: text('kube-context'),
    overrides: {
      // As in kubectl, some settings also void what the kubeconfig has beside them.
      cluster: {
        ...(server && { server }),
        ...((server ?? tlsServerName) && { tlsServerName }),
        ...((caFile ?? skipTLSVerify) && { caFile, caData: undefined, skipTLSVerify }),
      },
      user: {
        ...(token && { token, tokenFile: undefined }),
        ...(impersonateUser && { impersonateUser }),
        ...(groups?.some(Boolean) && { impersonateGroups: groups }),
      },
    },
  };
}
