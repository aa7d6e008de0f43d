import { flatMap } from '../../collections.ts';
import { hasLabel, listLabels, type Label, type Labels } from '../../kubernetes/labels.ts';
import { podAnnotationsOf } from '../../kubernetes/workloads/workload.ts';
import { downtimeOf, restartsAnyway } from '../../replay/downtime.ts';
import { allowsRestart } from '../annotations.ts';
import { factsOf, hasGuardedTemplates } from '../kinds.ts';
import { some } from '../phrases.ts';
import { finding, podLabelsOf, type Check } from '../rule.ts';
import { destinationsOf } from './destinations.ts';
import { isListed } from './keys.ts';
import { COSTS } from './messages.ts';

const REMEDY = 'If it was propagated, list it again until a restart is acceptable.';

const checkWorkloads: Check = ({ inventory, baseline, settings, host }) =>
  flatMap(baseline?.snapshot.objects.length && !host.appliesInput ? inventory.workloads : [], (workload) => {
    const deployed = inventory.owns(workload.object) && baseline?.deployedWorkload(workload);
    if (!deployed || workload.kind.immutableTemplate) return [];
    // A lock holds a template's propagated keys, but not the object's own.
    const isLock = baseline?.snapshot.isAbridged;
    const gone = (own: Labels, was: Labels, is: Labels): Label[] =>
      listLabels(was).filter((entry) => !is.has(entry.key) && (isLock ? own.has(entry.key) : hasLabel(own, entry)));
    const { labels, annotations } = (isLock ? workload : deployed).object;
    const keys = [
      ...gone(labels, deployed.labels, workload.labels),
      // A listed one that is lost has a finding of its own.
      ...gone(annotations, podAnnotationsOf(deployed), podAnnotationsOf(workload)).filter(
        ({ key }) => !isListed(key, settings),
      ),
    ];
    const downtime =
      keys.length > 0 && !restartsAnyway(workload, deployed) && downtimeOf(workload, inventory, baseline);
    if (!downtime) return [];
    const message = `Its pods lose ${some(keys, ({ key }) => key)}, which the deployed ones share with it. That restarts them, and ${downtime}.`;
    return [finding('propagation', 'warning', podLabelsOf(workload), message, REMEDY)];
  });

const checkOperators: Check = (context) => {
  const { inventory, baseline, settings, host } = context;
  return flatMap(baseline?.snapshot.objects.length && !host.appliesInput ? inventory.objects : [], (object) => {
    if (!hasGuardedTemplates(factsOf(object, settings)) || allowsRestart(object)) return [];
    return destinationsOf(object, context).flatMap(({ section, target, deployed, guard }) => {
      const isGone = (key: string): boolean =>
        object[section].has(key) && !isListed(key, settings) && !target.key(key).present;
      const keys = [...(deployed?.keys() ?? [])].filter(isGone);
      if (!guard?.isDisruptive || keys.length === 0) return [];
      const message = `Its template loses ${some(keys, String)}, which the deployed one shares with it, and ${COSTS[guard.effect]}.`;
      return finding('propagation', 'warning', { object, path: target.path }, message, REMEDY);
    });
  });
};

/** A key that was propagated and is no longer listed leaves the template, which nothing in the manifests shows. */
export const checkUnlistedKeys: Check = (context) => [...checkWorkloads(context), ...checkOperators(context)];
