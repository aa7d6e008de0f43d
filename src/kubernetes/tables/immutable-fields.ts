import { child, isMapping, parsePath, valueAt, withValue, type Mapping, type Value } from '../../manifests/value.ts';
import { parseQuantity } from '../quantities.ts';

type Maybe = Value | undefined;

export interface Update {
  old: Mapping;
  new: Mapping;
}

/** The built-in rows hold for Kubernetes 1.34, against whose API server the cluster suite checks them. */
export interface ImmutableField {
  /** `Kind.group`. */
  type: string;
  path: string;
  /** Its value when it is absent. */
  default?: Value;
  /** Leaving it out changes nothing: `filled` where the server or a webhook set it, `kept` always. */
  omitted?: 'filled' | 'kept';
  /** It may be set once, if it is absent. */
  settable?: boolean;
  /** It is immutable only if this holds. */
  when?: (update: Update) => boolean;
  /** The part of it that is immutable. The result must be fit to go through this again. */
  view?: (value: Maybe, owner: Mapping, old: Mapping) => Maybe;
  /** A verdict on a change that needs more than equality. `unknown` if only the cluster could tell. */
  allows?: (before: Maybe, after: Maybe, update: Update) => boolean | 'unknown';
  /** Other fields that the functions above read, which a lock must therefore hold. */
  reads?: readonly string[];
  /** Its values are never shown or locked. */
  secret?: boolean;
  /** It belongs to a custom resource, whose defaults are not known and whose versions differ in shape. */
  custom?: boolean;
  /** A way out that is particular to it. */
  advice?: string;
}

type Row = Omit<ImmutableField, 'type' | 'path'>;

const get = (value: Maybe, path: string): Maybe => valueAt(value, parsePath(path));
const listOf = (value: Maybe): Value[] => (Array.isArray(value) ? value : []);
const without = (value: Maybe, ...paths: readonly (string | string[])[]): Maybe =>
  paths
    .map((path) => (typeof path === 'string' ? parsePath(path) : path))
    .reduce((rest, path) => (valueAt(rest, path) === undefined ? rest : withValue(rest, path, undefined)), value);
const both =
  (test: (body: Mapping) => boolean) =>
  (update: Update): boolean =>
    test(update.old) && test(update.new);

function rows(types: string | readonly string[], paths: string | readonly string[], row: Row = {}): ImmutableField[] {
  return [types].flat().flatMap((type) => [paths].flat().map((path) => ({ type, path, ...row })));
}

const JOB_LABELS = ['controller-uid', 'job-name', 'batch.kubernetes.io/controller-uid', 'batch.kubernetes.io/job-name'];
const SCHEDULING = [
  'metadata',
  'spec.nodeSelector',
  'spec.tolerations',
  'spec.schedulingGates',
  'spec.affinity.nodeAffinity',
];
const JOB_ADVICE = 'Give the Job a new name for each change, or make it a hook.';

const workloads = [
  ...rows('StatefulSet.apps', 'spec.serviceName'),
  ...rows('StatefulSet.apps', 'spec.podManagementPolicy', { default: 'OrderedReady' }),
  ...rows('StatefulSet.apps', 'spec.volumeClaimTemplates', {
    view: (claims) => listOf(claims).map((claim) => without(claim, 'status', 'metadata.creationTimestamp') ?? null),
    advice: 'To grow the volumes, resize the claims themselves and leave the template as it is.',
  }),
  ...rows('Job.batch', 'spec.template', {
    view: (template, _, old) => {
      const isWaiting = get(old, 'spec.suspend') === true && get(old, 'status.startTime') === undefined;
      return without(
        template,
        'metadata.creationTimestamp',
        ...JOB_LABELS.map((key) => ['metadata', 'labels', key]),
        ...(isWaiting ? SCHEDULING : []),
      );
    },
    reads: ['spec.suspend', 'spec.ttlSecondsAfterFinished'],
    advice: JOB_ADVICE,
  }),
  ...rows('Job.batch', 'spec.selector', {
    when: (update) => [update.old, update.new].some((body) => get(body, 'spec.manualSelector') === true),
    reads: ['spec.manualSelector'],
    advice: JOB_ADVICE,
  }),
  ...rows('Job.batch', 'spec.completions', {
    omitted: 'filled',
    allows: (before, after, update) =>
      get(update.new, 'spec.completionMode') === 'Indexed'
        ? after === (get(update.new, 'spec.parallelism') ?? 1)
        : before === undefined && after === 1 && get(update.old, 'spec.parallelism') === undefined,
    reads: ['spec.parallelism'],
    advice: JOB_ADVICE,
  }),
  ...rows('Job.batch', 'spec.completionMode', { default: 'NonIndexed', advice: JOB_ADVICE }),
  ...rows(
    'Job.batch',
    ['spec.podFailurePolicy', 'spec.backoffLimitPerIndex', 'spec.successPolicy', 'spec.managedBy', 'spec.scheduling'],
    { advice: JOB_ADVICE },
  ),
  ...rows('Pod', 'spec', {
    omitted: 'filled',
    view: (spec) => {
      const imageless = (list: string): Value[] =>
        listOf(child(spec, list)).map((container) => without(container, 'image', 'imagePullPolicy') ?? null);
      const rest = without(
        spec,
        'activeDeadlineSeconds',
        'tolerations',
        'schedulingGates',
        'ephemeralContainers',
        'terminationGracePeriodSeconds',
      );
      return isMapping(rest)
        ? { ...rest, containers: imageless('containers'), initContainers: imageless('initContainers') }
        : rest;
    },
  }),
  ...rows('Pod', 'spec.terminationGracePeriodSeconds', {
    default: 30,
    allows: (before, after) => Number(before) < 0 && after === 1,
  }),
  ...rows('Pod', 'spec.tolerations', {
    omitted: 'filled',
    // The server adds two of these to every pod.
    view: (all) =>
      listOf(all)
        .filter(
          (each) =>
            !['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'].includes(child(each, 'key') as string),
        )
        .map((each) => without(each, 'tolerationSeconds') ?? null),
    allows: (before, after) =>
      listOf(before).every((old) =>
        listOf(after).some((each) =>
          ['key', 'operator', 'value', 'effect'].every((key) => child(each, key) === child(old, key)),
        ),
      ),
  }),
  ...rows('ControllerRevision.apps', 'data'),
];

const isBalanced = (body: Mapping): boolean => get(body, 'spec.type') === 'LoadBalancer';
const hasAddress = (body: Mapping): boolean => get(body, 'spec.type') !== 'ExternalName';
const isHeadless = (body: Mapping): boolean =>
  (get(body, 'spec.clusterIP') || listOf(get(body, 'spec.clusterIPs'))[0]) === 'None';
/** A manifest does not show what the server allocated. */
const unlessAllocated = (before: Maybe): false | 'unknown' => before === undefined && 'unknown';

const services = [
  ...rows('Service', 'spec.clusterIP', {
    omitted: 'kept',
    when: both(hasAddress),
    view: (address, service) => address || listOf(get(service, 'spec.clusterIPs'))[0],
    allows: (before, after) => after !== 'None' && unlessAllocated(before),
    reads: ['spec.type'],
  }),
  ...rows('Service', 'spec.type', {
    default: 'ClusterIP',
    when: ({ old }) => isHeadless(old),
    allows: (_, after) => after === 'ExternalName',
    advice: 'A headless Service stays headless, so it cannot get a node port.',
  }),
  ...rows('Service', 'spec.ipFamilies', {
    omitted: 'kept',
    when: both((body) => hasAddress(body) && !(isHeadless(body) && !get(body, 'spec.selector'))),
    view: (families) => listOf(families).slice(0, 1),
    allows: unlessAllocated,
  }),
  ...rows('Service', 'spec.loadBalancerClass', { omitted: 'filled', when: both(isBalanced) }),
  ...rows('Service', 'spec.healthCheckNodePort', {
    omitted: 'kept',
    when: both((body) => isBalanced(body) && get(body, 'spec.externalTrafficPolicy') === 'Local'),
    allows: unlessAllocated,
    reads: ['spec.externalTrafficPolicy'],
  }),
];

const CLAIM = 'PersistentVolumeClaim';
const BETA_CLASS = 'volume.beta.kubernetes.io/storage-class';
/** A claim in a manifest is taken to be bound, as nearly every deployed one is. */
const isBound = (claim: Mapping): boolean => (get(claim, 'status.phase') ?? 'Bound') === 'Bound';
const MUTABLE_IN_VOLUME = [
  'capacity',
  'accessModes',
  'claimRef',
  'persistentVolumeReclaimPolicy',
  'storageClassName',
  'mountOptions',
  'volumeAttributesClassName',
];

const storage = [
  ...rows(CLAIM, ['spec.accessModes', 'spec.selector', 'spec.resources.limits']),
  ...rows(CLAIM, ['spec.dataSource', 'spec.dataSourceRef'], {
    // The server copies each of the two into the other.
    view: (source, claim) => source ?? get(claim, 'spec.dataSource') ?? get(claim, 'spec.dataSourceRef'),
  }),
  ...rows([CLAIM, 'PersistentVolume'], 'spec.volumeMode', { default: 'Filesystem' }),
  ...rows(CLAIM, ['spec.volumeName', 'spec.storageClassName'], { omitted: 'filled', settable: true }),
  ...rows(CLAIM, 'spec.volumeAttributesClassName', { when: ({ old }) => !isBound(old) }),
  ...rows(CLAIM, 'spec.resources.requests', {
    allows: (before, after, { old }) => {
      const [was, wanted] = [before, after].map((requests) => parseQuantity(child(requests, 'storage')));
      if (was === undefined || wanted === undefined || !isBound(old)) return false;
      // A failed expansion may be taken back, to anything above what the volume has.
      return wanted > (wanted > was ? was : (parseQuantity(get(old, 'status.capacity.storage')) ?? was));
    },
    advice: 'A claim can only grow, and only once it is bound.',
  }),
  ...rows(CLAIM, 'metadata.annotations', {
    view: (annotations) => ({ [BETA_CLASS]: child(annotations, BETA_CLASS) }),
    allows: (before, after, update) =>
      after === undefined && get(update.new, 'spec.storageClassName') === child(before, BETA_CLASS),
  }),
  ...rows('PersistentVolume', 'spec', {
    view: (spec) => without(spec, ...MUTABLE_IN_VOLUME, 'volumeMode', 'nodeAffinity', 'csi.controllerExpandSecretRef'),
  }),
  ...rows('PersistentVolume', ['spec.nodeAffinity', 'spec.csi.controllerExpandSecretRef'], { settable: true }),
  ...rows('StorageClass.storage.k8s.io', ['provisioner', 'parameters']),
  ...rows('StorageClass.storage.k8s.io', 'reclaimPolicy', { default: 'Delete' }),
  ...rows('StorageClass.storage.k8s.io', 'volumeBindingMode', { default: 'Immediate' }),
  ...rows('CSIDriver.storage.k8s.io', 'spec.attachRequired', { default: true }),
  ...rows('CSIDriver.storage.k8s.io', 'spec.volumeLifecycleModes', { default: ['Persistent'] }),
  ...rows('VolumeAttributesClass.storage.k8s.io', ['driverName', 'parameters']),
  ...rows('VolumeAttachment.storage.k8s.io', 'spec'),
  ...rows('CSIStorageCapacity.storage.k8s.io', ['nodeTopology', 'storageClassName']),
  ...rows('StorageVersionMigration.storagemigration.k8s.io', 'spec.resource'),
];

const sealed: Row = {
  when: ({ old }) => old.immutable === true,
  advice: 'Give it a new name for each change, as a kustomize generator does.',
};

function secretData(data: Maybe, { stringData }: Mapping): Mapping {
  const encode = (text: Maybe): Maybe =>
    typeof text === 'string' && !/\$\{|^ENC\[/.test(text) ? Buffer.from(text).toString('base64') : text;
  const stored = Object.entries(isMapping(data) ? data : {}).map(
    ([key, text]) => [key, typeof text === 'string' ? text.replace(/[\r\n]/g, '') : text] as const,
  );
  return Object.fromEntries([
    ...stored,
    ...Object.entries(isMapping(stringData) ? stringData : {}).map(([key, text]) => [key, encode(text)] as const),
  ]);
}

const configuration = [
  ...rows('ConfigMap', ['immutable', 'data', 'binaryData'], sealed),
  ...rows('Secret', 'type', { default: 'Opaque' }),
  ...rows('Secret', 'immutable', sealed),
  ...rows('Secret', 'data', { ...sealed, view: secretData, secret: true }),
];

const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

const others = [
  ...rows(
    ['RoleBinding', 'ClusterRoleBinding'].map((kind) => `${kind}.rbac.authorization.k8s.io`),
    'roleRef',
    { advice: 'Give the binding a new name.' },
  ),
  ...rows('ResourceQuota', 'spec.scopes', { view: (scopes) => [...new Set(listOf(scopes) as string[])].sort() }),
  ...rows('Node', ['spec.podCIDR', 'spec.podCIDRs', 'spec.providerID'], { omitted: 'filled', settable: true }),
  ...rows('Node', 'spec.externalID'),
  ...rows('PriorityClass.scheduling.k8s.io', 'value', { default: 0 }),
  ...rows('PriorityClass.scheduling.k8s.io', 'preemptionPolicy', { default: 'PreemptLowerPriority' }),
  ...rows('RuntimeClass.node.k8s.io', 'handler'),
  ...rows('IngressClass.networking.k8s.io', 'spec.controller'),
  ...rows('EndpointSlice.discovery.k8s.io', 'addressType'),
  ...rows('IPAddress.networking.k8s.io', 'spec.parentRef'),
  ...rows('ServiceCIDR.networking.k8s.io', 'spec.cidrs', {
    // A single-stack range may gain its second family.
    allows: (before, after) =>
      listOf(before).length === 1 && listOf(after).length === 2 && listOf(before)[0] === listOf(after)[0],
  }),
  ...rows(CRD, ['spec.scope', 'spec.group', 'spec.names.kind', 'spec.names.plural']),
  ...rows(CRD, 'spec.versions', {
    view: (versions) =>
      listOf(versions).map((version) => ({
        name: child(version, 'name'),
        storage: child(version, 'storage') || undefined,
      })),
    allows: (before, after, { old }) => {
      const recorded = listOf(get(old, 'status.storedVersions'));
      const stored =
        recorded.length > 0
          ? recorded
          : listOf(before)
              .filter((each) => child(each, 'storage'))
              .map((each) => child(each, 'name'));
      return stored.every((name) => listOf(after).some((each) => child(each, 'name') === name));
    },
    advice: 'Keep a stored version until its objects are migrated and it is out of status.storedVersions.',
  }),
  ...rows('CertificateSigningRequest.certificates.k8s.io', 'spec', {
    view: (spec) => without(spec, 'username', 'uid', 'groups', 'extra'),
  }),
  ...rows(['ResourceClaim.resource.k8s.io', 'ResourceClaimTemplate.resource.k8s.io'], 'spec'),
  ...rows('ClusterTrustBundle.certificates.k8s.io', 'spec.signerName'),
  ...rows('ResourceSlice.resource.k8s.io', ['spec.driver', 'spec.nodeName', 'spec.pool.name']),
];

const machineTemplates = (...providers: string[]): string[] =>
  providers.map((provider) => `${provider}MachineTemplate.infrastructure.cluster.x-k8s.io`);
const template: Row = {
  custom: true,
  omitted: 'filled',
  advice: 'Add a template with a new name and point the reference at it, which replaces the machines.',
};

const clusterApi = [
  ...rows(
    ['MachineDeployment', 'MachineSet', 'MachinePool', 'Machine', 'MachineHealthCheck'].map(
      (kind) => `${kind}.cluster.x-k8s.io`,
    ),
    'spec.clusterName',
  ),
  ...rows('ClusterResourceSet.addons.cluster.x-k8s.io', 'spec.clusterSelector'),
  ...rows('ClusterResourceSet.addons.cluster.x-k8s.io', 'spec.strategy', { default: 'ApplyOnce' }),
  ...rows(
    [
      ...machineTemplates('AWS', 'Azure', 'VSphere', 'OpenStack', 'Docker', 'Dev'),
      'KubeadmControlPlaneTemplate.controlplane.cluster.x-k8s.io',
    ],
    'spec.template.spec',
    template,
  ),
  ...rows(machineTemplates('GCP', 'HCloud', 'Proxmox'), 'spec', template),
];

/** Beside workloads' selectors, which have a rule of their own. */
export const IMMUTABLE_FIELDS: readonly ImmutableField[] = [
  ...workloads,
  ...services,
  ...storage,
  ...configuration,
  ...others,
  ...clusterApi,
];
