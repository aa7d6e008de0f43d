import { listRules } from '../../cluster/rbac.ts';
import { groupBy } from '../../collections.ts';
import type { Config } from '../../config/schema.ts';
import { shortHash } from '../../kubernetes/labels.ts';
import type { Mapping } from '../../manifests/value.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import type { GateOptions } from './gate-options.ts';
import { partName, payloadOf } from './gate-payload.ts';

const RBAC = 'rbac.authorization.k8s.io';
const MOUNT_PATH = '/gate';
const DEADLINE_SECONDS = 300;

function jobSpec(name: string, parts: readonly string[], options: GateOptions): Mapping {
  const { image, imagePullSecrets, serviceAccount } = options;
  return {
    backoffLimit: 0,
    activeDeadlineSeconds: DEADLINE_SECONDS,
    template: {
      // A mesh's sidecar would keep the Job from ending.
      metadata: {
        labels: { 'syncguard.dev/live-gate': name, 'sidecar.istio.io/inject': 'false' },
        annotations: { 'linkerd.io/inject': 'disabled' },
      },
      spec: {
        serviceAccountName: serviceAccount ?? name,
        automountServiceAccountToken: true,
        restartPolicy: 'Never',
        imagePullSecrets:
          imagePullSecrets.length > 0 ? imagePullSecrets.map((secret) => ({ name: secret })) : undefined,
        securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
        containers: [
          {
            name: 'gate',
            image,
            command: ['syncguard', 'argocd', 'gate', MOUNT_PATH],
            terminationMessagePolicy: 'FallbackToLogsOnError',
            securityContext: {
              allowPrivilegeEscalation: false,
              readOnlyRootFilesystem: true,
              capabilities: { drop: ['ALL'] },
            },
            resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '1Gi' } },
            volumeMounts: [{ name: 'gate', mountPath: MOUNT_PATH, readOnly: true }],
          },
        ],
        volumes: [
          {
            name: 'gate',
            projected: { sources: parts.map((_, index) => ({ configMap: { name: `${name}-${index}` } })) },
          },
        ],
      },
    },
  };
}

/** A PreSync Job that checks the output against the destination, and before it all that the Job needs. */
export function gateHooks(analysis: Analysis, layers: Config[], options: GateOptions): Mapping[] {
  const payload = payloadOf(analysis, layers);
  if (!payload) return [];
  const { inventory, request } = analysis;
  const { parts, listings } = payload;
  const destination = request.settings.namespace;
  const name = `syncguard-gate-${shortHash(`${request.name} ${destination}`)}`;
  // On a first install, only a namespace that the application uses is sure to be there.
  const used = inventory.objects.map(({ namespace }) => namespace).filter(Boolean);
  const home = used.includes(destination) ? destination : (used[0] ?? destination);
  const firstWave = inventory.objects.reduce(
    (first, { annotations }) =>
      Math.min(
        first,
        parseInt(annotations.get('argocd.argoproj.io/sync-wave') ?? annotations.get('helm.sh/hook-weight') ?? '') || 0,
      ),
    0,
  );
  const hook = (apiVersion: string, kind: string, namespace: string, body: Mapping, ownName = name): Mapping => ({
    apiVersion,
    kind,
    metadata: {
      name: ownName,
      namespace: namespace || undefined,
      annotations: {
        'argocd.argoproj.io/hook': 'PreSync',
        'argocd.argoproj.io/hook-delete-policy': 'BeforeHookCreation,HookSucceeded',
        'argocd.argoproj.io/sync-wave': String(firstWave - (kind === 'Job' ? 1 : 2)),
      },
    },
    ...body,
  });
  const access = [...groupBy(listings, ({ namespace }) => namespace)].flatMap(([namespace, lists]) => {
    const kind = namespace === '' ? 'ClusterRole' : 'Role';
    return [
      hook(`${RBAC}/v1`, kind, namespace, { rules: listRules(lists.map(({ type }) => type)) }),
      hook(`${RBAC}/v1`, `${kind}Binding`, namespace, {
        roleRef: { apiGroup: RBAC, kind, name },
        subjects: [{ kind: 'ServiceAccount', name, namespace: home }],
      }),
    ];
  });
  return [
    ...(options.serviceAccount === undefined ? [hook('v1', 'ServiceAccount', home, {}), ...access] : []),
    ...parts.map((part, index) =>
      hook('v1', 'ConfigMap', home, { data: { [partName(index)]: part } }, `${name}-${index}`),
    ),
    hook('batch/v1', 'Job', home, { spec: jobSpec(name, parts, options) }),
  ];
}
