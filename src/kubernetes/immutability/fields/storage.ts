import { child, without, type Mapping } from '../../../manifests/value.ts';
import { parseQuantity } from '../quantities.ts';
import { get, rows } from './row.ts';

const CLAIM = 'PersistentVolumeClaim';
const BETA_CLASS = 'volume.beta.kubernetes.io/storage-class';
/** A manifest does not show it. */
const isBound = (claim: Mapping): boolean | 'unknown' =>
  get(claim, 'status.phase') === undefined ? 'unknown' : get(claim, 'status.phase') === 'Bound';
const MUTABLE_IN_VOLUME = [
  'capacity',
  'accessModes',
  'claimRef',
  'persistentVolumeReclaimPolicy',
  'storageClassName',
  'mountOptions',
  'volumeAttributesClassName',
];

export const STORAGE_FIELDS = [
  ...rows(CLAIM, ['spec.accessModes', 'spec.selector', 'spec.resources.limits']),
  ...rows(CLAIM, ['spec.dataSource', 'spec.dataSourceRef'], {
    // The server copies each of the two into the other, so one that is left out comes back.
    omitted: 'kept',
    view: (source, claim) => source ?? get(claim, 'spec.dataSource') ?? get(claim, 'spec.dataSourceRef'),
  }),
  ...rows([CLAIM, 'PersistentVolume'], 'spec.volumeMode', { default: 'Filesystem' }),
  ...rows(CLAIM, ['spec.volumeName', 'spec.storageClassName'], { omitted: 'filled', settable: true }),
  ...rows(CLAIM, 'spec.volumeAttributesClassName', { allows: (_, __, { old }) => isBound(old) }),
  ...rows(CLAIM, 'spec.resources.requests', {
    changedIn: 32,
    allows: (before, after, { old, isChanged }) => {
      const [was, wanted] = [before, after].map((requests) => parseQuantity(child(requests, 'storage')));
      if (was === undefined || wanted === undefined) return false;
      // A failed expansion may be taken back, to anything above what the volume has.
      const least = wanted > was || !isChanged ? was : (parseQuantity(get(old, 'status.capacity.storage')) ?? was);
      return wanted > least && isBound(old);
    },
    advice: 'A claim can only grow, and only once it is bound.',
  }),
  ...rows(CLAIM, 'metadata.annotations', {
    view: (annotations) => ({ [BETA_CLASS]: child(annotations, BETA_CLASS) }),
    allows: (before, after, update) =>
      after === undefined && get(update.new, 'spec.storageClassName') === child(before, BETA_CLASS),
  }),
  ...rows('PersistentVolume', 'spec', {
    view: (spec) => {
      // Unlike in a pod, the server does not store this flag when it is false.
      const unset = get(spec, 'csi.readOnly') === false ? ['csi.readOnly'] : [];
      return without(
        spec,
        ...MUTABLE_IN_VOLUME,
        ...unset,
        'volumeMode',
        'nodeAffinity',
        'csi.controllerExpandSecretRef',
      );
    },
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
