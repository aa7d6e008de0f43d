import { isDeepStrictEqual } from 'node:util';
import { flatMap } from '../../collections.ts';
import { ifLegible } from '../../errors.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import type { LabelQuery } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import { isNeverSynced } from '../../kubernetes/sync-markers.ts';
import { isLivePod, podAnnotationsOf, podSpecOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import type { Context } from '../context.ts';
import type { Check, Finding } from '../rule.ts';

/** A selector that takes in more is a general one, and following each such would take quadratic time. */
export const MAX_REACH = 50;
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

/** What the wiring checks look at: manifests in a sync, and a cluster in a scan. */
export interface Sight extends Context {
  /** The pods that run or wait to. Absent without a cluster. */
  running?: {
    matching: (selector: Selector, query: LabelQuery) => readonly Labelled[];
    /** Empty for a workload whose pods this sync may replace with others. */
    of: (workload: Workload) => readonly Labelled[];
    /** There are no manifests, so nothing is known of a workload with no pods. */
    isAll?: true;
  };
}

export function isUnseen(workload: Workload, { running }: Sight): boolean {
  return running?.isAll === true && running.of(workload).length === 0;
}

export type WiringCheck = (sight: Sight) => Finding[];

/** As far as that decides what is added to its pods later: by their labels, annotations and containers. */
function isSameTemplate(workload: Workload, deployed: Workload): boolean {
  const shapeOf = (each: Workload): unknown => [
    each.labels,
    new Set([...podAnnotationsOf(each).keys()].filter((key) => key !== RESTARTED_AT)),
    podSpecOf(each)
      .each('containers[].name')
      .map(({ value }) => value),
  ];
  return isDeepStrictEqual(shapeOf(workload), shapeOf(deployed));
}

/** Gives a sync's check the cluster's pods, where its baseline has them. */
export function inSync(check: WiringCheck): Check {
  return (context) => {
    const { baseline } = context;
    if (!baseline?.snapshot.isLive) return check(context);
    const matching = (selector: Selector, query: LabelQuery): readonly Labelled[] =>
      baseline.podsSelectedBy({ ...selector, query })?.filter(({ object }) => isLivePod(object.body)) ?? [];
    const of = (workload: Workload): readonly Labelled[] => {
      const deployed = baseline.deployedWorkload(workload);
      const [own] = deployed && isSameTemplate(workload, deployed) ? baseline.inventory.controllersOf(deployed) : [];
      return own ? matching(own, own.query) : [];
    };
    return check({ ...context, running: { matching, of } });
  };
}

/** These checks only advise, so an object of a shape that they cannot read must not stop the run. */
export function eachOwn<Subject extends { object: KubeObject }, Result>(
  subjects: Iterable<Subject>,
  { inventory, host }: Context,
  look: (subject: Subject) => readonly Result[],
): Result[] {
  const isOwn = ({ object }: Subject): boolean => inventory.owns(object) && !isNeverSynced(object, host);
  return flatMap(subjects, (subject) => ifLegible(() => (isOwn(subject) ? look(subject) : [])) ?? []);
}

export function subjectsOfType(inventory: Inventory, types: Iterable<string>): { object: KubeObject }[] {
  return flatMap(types, (type) => inventory.ofType(type).map((object) => ({ object })));
}
