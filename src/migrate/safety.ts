import type { Baseline } from '../baseline/baseline.ts';
import { fieldsOf, nameOf, toObject, type KubeObject } from '../kubernetes/objects.ts';
import { isRolledOut, rolloutHold } from '../kubernetes/workloads/rollout.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { hasPlaceholder } from '../manifests/placeholders.ts';
import { toJson, valueAt } from '../manifests/value.ts';
import { downtimeOf } from '../replay/downtime.ts';
import { allowsRestart } from '../rules/annotations.ts';
import { migratedKind, REPLICA_SET } from './kinds.ts';
import { restartsPods, type Migration } from './plan.ts';
import { selectorsOverPods, successorObject } from './rehearse.ts';
import type { State } from './state.ts';

const SINGLE_WRITER = ['ReadWriteOnce', 'ReadWriteOncePod'];

const failed = (checks: [boolean, string][]): string[] =>
  checks.filter(([applies]) => applies).map(([, reason]) => reason);

/** Why the manifest is not what a sync would apply. */
export function unfinishedManifest(deployed: KubeObject, workload: KubeObject): string[] {
  // Outside Flux, ${VAR} in a container's command is the shell's.
  const substituted =
    deployed.labels.has('kustomize.toolkit.fluxcd.io/name') &&
    !workload.annotations.has('kustomize.toolkit.fluxcd.io/substitute')
      ? workload.body
      : valueAt(workload.body, ['spec', 'template', 'metadata']);
  return failed([
    [workload.encrypted, 'It is encrypted. Pipe in the decrypted manifests.'],
    [hasPlaceholder(toJson(substituted)), 'It holds a ${…} placeholder. Pipe in manifests with the values filled in.'],
  ]);
}

/** Why the deployed workload cannot be replaced as it stands. */
export function blockersIn(deployed: KubeObject, { workload }: Migration): string[] {
  const metadata = fieldsOf(deployed).key('metadata');
  const finalizers = metadata.key('finalizers').strings();
  const checks: [boolean, string][] = [
    [metadata.key('deletionTimestamp').present, 'It is being deleted.'],
    [finalizers.length > 0, `It has the finalizer ${finalizers.join(', ')}, whose owner would act on its deletion.`],
    [metadata.key('ownerReferences').items().length > 0, 'Another object owns it, and would put it back.'],
    [[deployed, workload].some((each) => fieldsOf(each).at('spec.paused').boolean()), 'It is paused.'],
    [
      isRolledOut(deployed) === false && rolloutHold(deployed) === undefined,
      'Its current rollout is not complete. Let it finish, or mend it, first.',
    ],
  ];
  return [...failed(checks), ...unfinishedManifest(deployed, workload)];
}

/** Where replacing the pods cannot be done without downtime. */
export function downtimeIn(
  migration: Pick<Migration, 'workload' | 'state'>,
  live: Baseline,
  claims: readonly KubeObject[],
): string[] {
  const { workload, state } = migration;
  const successor = successorObject(migration);
  const spec = fieldsOf(successor).key('spec');
  if (allowsRestart(workload) || !restartsPods(state) || spec.at('updateStrategy.type').string() === 'OnDelete')
    return [];
  const mounted = spec.each('template.spec.volumes[].persistentVolumeClaim.claimName').map((name) => name.string());
  const isExclusive = (claim: KubeObject): boolean =>
    mounted.includes(claim.name) &&
    fieldsOf(claim)
      .at('spec.accessModes')
      .strings()
      .every((mode) => SINGLE_WRITER.includes(mode));
  // Only a ReplicaSet's pods are replaced while the old ones still run.
  const exclusive = migratedKind(workload).children === REPLICA_SET ? claims.find(isExclusive) : undefined;
  const reasons = [
    downtimeOf(workloadOf(successor) as Workload, live.inventory, live),
    exclusive &&
      `the claim ${exclusive.name} takes a single writer, so a new pod may be unable to start beside an old one`,
  ];
  return reasons.filter(Boolean).map((reason) => `Its pods restart, and ${String(reason)}.`);
}

function portsOf(workload: KubeObject): (string | number | undefined)[] {
  return ['containers', 'initContainers']
    .flatMap((list) => fieldsOf(workload).each(`spec.template.spec.${list}[].ports[]`))
    .flatMap((port) => [port.key('name').string(), port.key('containerPort').number()]);
}

/** A migration moves a Service's selector and leaves its ports, so the new pods must still have them. */
export function lostPorts(old: Workload, { manifest }: State, live: Baseline): string[] {
  const { origin, namespace } = old.object;
  const [before, after] = [portsOf(old.object), portsOf(toObject(manifest, origin, namespace))];
  return selectorsOverPods(old, live)
    .map(({ object }) => object)
    .filter(({ type }) => type === 'Service')
    .flatMap((service) =>
      fieldsOf(service)
        .each('spec.ports[].targetPort')
        .map((port) => port.numberOrString())
        .filter((port) => port !== undefined && before.includes(port) && !after.includes(port))
        .map(
          (port) =>
            `${nameOf(service)} sends traffic to the port ${String(port)}, which the new pods lack. Change the port in a sync of its own.`,
        ),
    );
}
