import { object } from './manifests.ts';

/** An owner reference to a manifest, or to an object of the cluster. */
export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, controller = true) => ({
  apiVersion,
  kind,
  name,
  uid,
  controller,
});

export const withOwners = (manifest, ...ownerReferences) => ({
  ...manifest,
  metadata: { ...manifest.metadata, ownerReferences },
});

/** A running and ready pod. More options: `owner`, `spec`, `image`, `ports`, `phase` and `ready`. */
export function pod(name, labels, options = {}) {
  const { owner, image = `example.com/${name}:1`, ports = [{ containerPort: 9443 }], phase = 'Running' } = options;
  const status = { phase, conditions: [{ type: 'Ready', status: options.ready === false ? 'False' : 'True' }] };
  const spec = options.spec ?? { containers: [{ name: 'main', image, ports }] };
  const made = object('v1', 'Pod', name, { spec, status }, { ...options, labels });
  return owner ? withOwners(made, ownedBy(owner)) : made;
}

/** The workload with what its controller would make. Each of `pods` holds one pod's options, and its `labels` are added. */
export function running(workload, pods = [{}]) {
  const { metadata, spec } = workload.spec.template;
  const { name, namespace } = workload.metadata;
  const isIndirect = ['Deployment', 'Rollout'].includes(workload.kind);
  const set = object(
    'apps/v1',
    'ReplicaSet',
    `${name}-set`,
    { spec: { ...workload.spec, replicas: 1 } },
    { namespace },
  );
  const made = pods.map(({ labels, ...options }, index) =>
    pod(
      `${name}-${index}`,
      { ...metadata.labels, ...labels },
      { owner: isIndirect ? set : workload, spec, namespace, ...options },
    ),
  );
  return [workload, ...(isIndirect ? [withOwners(set, ownedBy(workload))] : []), ...made];
}
