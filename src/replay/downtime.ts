import { isDeepStrictEqual } from 'node:util';
import type { Baseline, Snapshot } from '../baseline/baseline.ts';
import { append, memoize } from '../collections.ts';
import { digestOf } from '../kubernetes/immutability/differences.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { fieldsOf } from '../kubernetes/objects.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import { formatRequirements, type Requirement } from '../kubernetes/selectors/query.ts';
import { isControllerKey, runTimeMatch } from '../kubernetes/selectors/run-time.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { restartDowntime } from '../kubernetes/workloads/rollout.ts';
import { podSpecOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { hasPlaceholder } from '../manifests/placeholders.ts';
import type { Value } from '../manifests/value.ts';
import { allowsRestart } from '../rules/annotations.ts';
import { names } from '../rules/phrases.ts';

/** By workload id, the Services that may select just one of its pods, and so have none while that restarts. */
const singlePodServices = memoize((inventory: Inventory) => {
  const found = new Map<string, { selector: Selector; runTime: readonly Requirement[] }[]>();
  for (const selector of inventory.selectors.filter(({ location }) => location.role === 'service')) {
    const { workloads = [], runTime = [] } = runTimeMatch(selector, inventory) ?? {};
    for (const { object, kind } of workloads) {
      const singling = runTime.filter(({ key }) => !isControllerKey(key) || kind.ordinalLabels?.[key] !== undefined);
      if (singling.length > 0) append(found, object.id, { selector, runTime: singling });
    }
  }
  return found;
});

/** Why restarting the workload's pods would leave a Service, or the workload itself, with none. Every command asks here. */
export function downtimeOf(workload: Workload, inventory: Inventory, baseline?: Baseline): string | undefined {
  const { object, kind } = workload;
  if (kind.runsToCompletion || allowsRestart(object)) return undefined;
  const ofAllPods = restartDowntime(object, baseline?.deployed(object));
  if (ofAllPods !== undefined || kind.keepsRunningPods || inventory.isScaledToZero(workload)) return ofAllPods;
  const isOwn = ({ object: pod }: Labelled): boolean =>
    fieldsOf(pod)
      .each('metadata.ownerReferences[].name')
      .some((owner) =>
        [object.name, `${object.name}-${pod.labels.get('pod-template-hash')}`].includes(owner.string() ?? ''),
      );
  const mayBeSingle = (pods: readonly Labelled[] | undefined): boolean =>
    !pods || (pods.length === 1 && pods.every(isOwn));
  const single = [inventory, baseline?.inventory ?? []]
    .flat()
    .flatMap((each) => singlePodServices(each).get(object.id) ?? [])
    .find(({ selector }) => mayBeSingle(baseline?.podsSelectedBy(selector)));
  return (
    single &&
    `${names([single.selector])} selects by ${formatRequirements(single.runTime)}, which may be on just one of them`
  );
}

function imageTagsOf(workload: Workload): string {
  const images = podSpecOf(workload).each('containers[].image');
  return images.map((image) => /^[^@]*:([^/:@]+)(@|$)/.exec(image.string() ?? '')?.[1]).join();
}

/** Whether the input has a new image tag. Admission may rewrite the rest of an image, and a lock holds none of it. */
export function restartsAnyway(written: Workload, deployed: Workload): boolean {
  const [next, running] = [imageTagsOf(written), imageTagsOf(deployed)];
  const isComparable = (tags: string): boolean => tags.split(',').every((tag) => tag !== '' && !hasPlaceholder(tags));
  // A sidecar that admission adds to the deployed template is no change either.
  return (
    isComparable(next) && isComparable(running) && next.split(',').some((tag) => !running.split(',').includes(tag))
  );
}

/** A lock holds a propagated key with a digest of its value, or with none where a restart does no harm. */
export function isDeployedValue(
  value: Value | undefined,
  deployed: Value | undefined,
  { isAbridged }: Snapshot,
): boolean {
  if (isAbridged && typeof value === 'string' && (deployed === '' || deployed === digestOf(value))) return true;
  return isDeepStrictEqual(value, deployed);
}
