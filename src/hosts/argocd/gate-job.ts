import { child, isMapping, withValue, type Mapping, type Value } from '../../manifests/value.ts';
import { CONTAINER, type GateOptions } from './gate-options.ts';
import { ownJobEnv } from './gate-status.ts';

const MOUNT_PATH = '/gate';
const DEADLINE_SECONDS = 300;
const TTL_SECONDS = 86_400;

const isNamed = (list: Value | undefined): list is Mapping[] =>
  Array.isArray(list) && list.every((item) => typeof child(item, 'name') === 'string');

/** A merge patch, except that containers, volumes, variables and the like merge by name. */
export function patched(base: Value | undefined, patch: Value | undefined): Value | undefined {
  if (isNamed(base) && isNamed(patch)) {
    const items = new Map<Value | undefined, Value>(base.map((item) => [item.name, item]));
    for (const item of patch) items.set(item.name, patched(items.get(item.name), item) ?? item);
    return [...items.values()];
  }
  if (!isMapping(patch)) return patch === undefined ? base : (patch ?? undefined);
  return Object.entries(patch).reduce(
    (all: Value | undefined, [key, item]) => withValue(all, [key], patched(child(all, key), item)),
    isMapping(base) ? base : {},
  );
}

/** It meets the restricted Pod Security level, and a quota on requests and limits. */
export function jobSpec(name: string, namespace: string, configMaps: readonly string[], options: GateOptions): Mapping {
  const { image, imagePullSecrets, serviceAccount, reasonOnJob, job } = options;
  const spec: Mapping = {
    backoffLimit: 0,
    activeDeadlineSeconds: DEADLINE_SECONDS,
    ttlSecondsAfterFinished: TTL_SECONDS,
    // An evicted pod is replaced. Any other failure is told by pod and exit status, where the gate could not say more.
    podFailurePolicy: {
      rules: [
        { action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] },
        { action: 'FailJob', onExitCodes: { containerName: CONTAINER, operator: 'NotIn', values: [0] } },
      ],
    },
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
            name: CONTAINER,
            image,
            command: ['syncguard', 'argocd', 'gate', MOUNT_PATH],
            env: reasonOnJob ? ownJobEnv(name, namespace) : undefined,
            terminationMessagePolicy: 'FallbackToLogsOnError',
            securityContext: {
              allowPrivilegeEscalation: false,
              readOnlyRootFilesystem: true,
              capabilities: { drop: ['ALL'] },
            },
            resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { cpu: '500m', memory: '1Gi' } },
            volumeMounts: [{ name: 'gate', mountPath: MOUNT_PATH, readOnly: true }],
          },
        ],
        volumes: [{ name: 'gate', projected: { sources: configMaps.map((each) => ({ configMap: { name: each } })) } }],
      },
    },
  };
  return patched(spec, job.spec as Value | undefined) as Mapping;
}
