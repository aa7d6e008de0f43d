import { listRules } from '../../cluster/rbac.ts';
import { groupBy } from '../../collections.ts';
import type { Config } from '../../config/schema.ts';
import type { Mapping } from '../../manifests/value.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import { jobSpec, patched } from './gate-job.ts';
import { placeOfRole, type GateListing } from './gate-listings.ts';
import { gateName, type PluginSource } from './gate-name.ts';
import type { GateOptions } from './gate-options.ts';
import { homeOf, partName, payloadOf } from './gate-payload.ts';
import { ownJobRule } from './gate-status.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** By namespace, where the empty one is the whole cluster. */
function rulesFor(listings: readonly GateListing[]): Map<string, Mapping[]> {
  const groups = groupBy(listings, placeOfRole);
  return new Map([...groups].map(([namespace, lists]) => [namespace, listRules(lists.map(({ type }) => type))]));
}

/** A PreSync Job that checks the output against the destination, and before it all that the Job needs. */
export async function gateHooks(
  analysis: Analysis,
  layers: Config[],
  options: GateOptions,
  source: PluginSource,
): Promise<Mapping[]> {
  const payload = payloadOf(analysis, layers, options.clusterScoped);
  if (!payload) return [];
  const { inventory, request } = analysis;
  const { parts, listings, optional } = payload;
  const name = await gateName(source);
  const home = homeOf(inventory, request.settings.namespace);
  const firstWave = inventory.objects.reduce(
    (first, { annotations }) =>
      Math.min(
        first,
        parseInt(annotations.get('argocd.argoproj.io/sync-wave') ?? annotations.get('helm.sh/hook-weight') ?? '') || 0,
      ),
    0,
  );
  const hook = (apiVersion: string, kind: string, namespace: string, body: Mapping, ownName = name): Mapping => {
    const isJob = kind === 'Job';
    const annotations = {
      'argocd.argoproj.io/hook': 'PreSync',
      // Only a failed Job is worth a look, and its TTL removes it even if no later one has its name.
      'argocd.argoproj.io/hook-delete-policy': `BeforeHookCreation,HookSucceeded${isJob ? '' : ',HookFailed'}`,
      'argocd.argoproj.io/sync-wave': String(firstWave - (isJob ? 1 : 2)),
    };
    const metadata = { name: ownName, namespace: namespace || undefined, annotations };
    return { apiVersion, kind, metadata: patched(metadata, options.job.metadata), ...body };
  };
  // An Argo CD that may not grant the Job's status has few rights, and a Role that asks for another would fail the sync.
  const rules = rulesFor(options.reasonOnJob ? [...listings, ...optional] : listings);
  if (options.reasonOnJob) rules.set(home, [...(rules.get(home) ?? []), ownJobRule(name)]);
  const access = [...rules].flatMap(([namespace, own]) => {
    const kind = namespace === '' ? 'ClusterRole' : 'Role';
    return [
      hook(`${RBAC}/v1`, kind, namespace, { rules: own }),
      hook(`${RBAC}/v1`, `${kind}Binding`, namespace, {
        roleRef: { apiGroup: RBAC, kind, name },
        subjects: [{ kind: 'ServiceAccount', name, namespace: home }],
      }),
    ];
  });
  const configMaps = parts.map((_, index) => `${name}-${index}`);
  return [
    ...(options.serviceAccount === undefined ? [hook('v1', 'ServiceAccount', home, {}), ...access] : []),
    ...parts.map((part, index) =>
      hook('v1', 'ConfigMap', home, { data: { [partName(index)]: part } }, configMaps[index]),
    ),
    hook('batch/v1', 'Job', home, { spec: jobSpec(name, home, configMaps, options) }),
  ];
}
