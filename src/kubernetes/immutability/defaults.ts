import { words } from '../../collections.ts';
import type { Value } from '../../manifests/value.ts';

const under = (parents: string[], defaults: Record<string, Value>): [string, Value][] =>
  parents.flatMap((parent) =>
    Object.entries(defaults).map(([key, value]): [string, Value] => [`${parent}.${key}`, value]),
  );

/**
 * Values that mean the same as leaving the field out: the API server's defaults, and zero values that
 * it does not store. Keyed by the field's name after its parent's, with list indexes left out.
 */
export const DEFAULTS: ReadonlyMap<string, Value> = new Map([
  ...under(['spec'], {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    terminationGracePeriodSeconds: 30,
    hostNetwork: false,
    hostPID: false,
    hostIPC: false,
    volumeMode: 'Filesystem',
  }),
  ...under(['containers', 'initContainers'], {
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    stdin: false,
    stdinOnce: false,
    tty: false,
  }),
  ...under(['livenessProbe', 'readinessProbe', 'startupProbe'], {
    initialDelaySeconds: 0,
    timeoutSeconds: 1,
    periodSeconds: 10,
    successThreshold: 1,
    failureThreshold: 3,
  }),
  ...under(['ports'], { protocol: 'TCP', hostPort: 0 }),
  ...under(['httpGet'], { scheme: 'HTTP', path: '/' }),
  ...under(['fieldRef'], { apiVersion: 'v1' }),
  ...under(['fileKeyRef'], { optional: false }),
  ...under(['resourceFieldRef'], { divisor: '0' }),
  ...under(['secret', 'configMap', 'downwardAPI', 'projected'], { defaultMode: 0o644 }),
  ...under(['serviceAccountToken'], { expirationSeconds: 3600 }),
  ...under(words('volumeMounts persistentVolumeClaim nfs iscsi rbd cephfs fc cinder'), { readOnly: false }),
  ...under(words('azureFile azureDisk awsElasticBlockStore gcePersistentDisk'), { readOnly: false }),
  ...under(['iscsi'], { iscsiInterface: 'default' }),
  ...under(['rbd'], { pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring' }),
  ...under(['azureDisk'], { cachingMode: 'ReadWrite', fsType: 'ext4', kind: 'Shared' }),
  ...under(['volumeClaimTemplates'], { apiVersion: 'v1', kind: 'PersistentVolumeClaim' }),
  ...under(['onPodConditions'], { status: 'True' }),
  ...under(['roleRef'], { apiGroup: 'rbac.authorization.k8s.io' }),
  ...under(['exactly', 'firstAvailable', 'requests'], { allocationMode: 'ExactCount', count: 1 }),
]);

/** Maps of the user's own keys, in which an empty string is a value. */
export const FREE_FORM_MAPS: ReadonlySet<string> = new Set(
  words('labels annotations matchLabels nodeSelector parameters data binaryData volumeAttributes options'),
);

/** Fields in which an empty string differs from no value. */
export const EMPTY_IS_A_VALUE: ReadonlySet<string> = new Set(['storageClassName', 'volumeAttributesClassName']);

/** Fields in which the server replaces 0 with the default. */
export const ZERO_IS_UNSET: ReadonlySet<string> = new Set(
  words('timeoutSeconds periodSeconds successThreshold failureThreshold'),
);

/** Maps that the server stores even when they are empty, keyed as the defaults are. */
export const EMPTY_MAP_IS_A_VALUE: ReadonlySet<string> = new Set([
  ...['containers', 'initContainers'].flatMap((list) => [`${list}.securityContext`, `${list}.lifecycle`]),
  ...['capabilities', 'seLinuxOptions', 'windowsOptions'].map((key) => `securityContext.${key}`),
  ...['nodeAffinity', 'podAffinity', 'podAntiAffinity'].map((key) => `affinity.${key}`),
  ...['podAffinityTerm', 'requiredDuringSchedulingIgnoredDuringExecution', 'topologySpreadConstraints'].flatMap(
    (term) => [`${term}.labelSelector`, `${term}.namespaceSelector`],
  ),
  'spec.affinity',
  'spec.dnsConfig',
  'spec.selector',
]);

/** Maps that an apply merges key by key, and that manifests often leave empty. */
export const MERGED_MAPS: ReadonlySet<string> = new Set(
  words('metadata labels annotations resources limits requests securityContext affinity'),
);

/** Maps whose values are quantities, and fields that are one. */
export const QUANTITY_MAPS: ReadonlySet<string> = new Set(['requests', 'limits', 'overhead', 'capacity']);
export const QUANTITY_FIELDS: ReadonlySet<string> = new Set(['sizeLimit', 'divisor']);
