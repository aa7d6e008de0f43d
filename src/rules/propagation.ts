import { NODE_DOMAIN_KEYS } from '../cluster-api/kinds.ts';
import { machineSelectorsAffected, machineSourcesOf } from '../cluster-api/machine-labels.ts';
import { only } from '../collections.ts';
import { globs } from '../globs.ts';
import { templatesOf, type TemplateLocation } from '../kubernetes/kind-facts.ts';
import { formatLabels, IDENTITY_KEYS, listLabels, withLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { narrowed } from '../kubernetes/selectors/query.ts';
import { describeSelector } from '../kubernetes/selectors/selector.ts';
import { STAYING_KEYS } from '../kubernetes/well-known-labels.ts';
import { podAnnotationsOf, workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import type { Field } from '../manifests/field.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { formatPath } from '../manifests/value.ts';
import { isWaived } from './annotations.ts';
import { factsOf } from './kinds.ts';
import { some } from './phrases.ts';
import { ALLOW_RESTART_REMEDY, restartObstacle } from './restarts.ts';
import { emptyOutcome, finding, setLabel, type Context, type Outcome, type Rewrite } from './rule.ts';

type Section = 'labels' | 'annotations';

interface Obstacle {
  reason: string;
  remedy: string;
}

function restartInTheWay(workload: Workload, section: Section, key: string, context: Context): Obstacle | undefined {
  const deployed = context.baseline?.deployedWorkload(workload);
  // Once the deployed template has the key, dropping it would restart the pods as well.
  if (deployed && (section === 'labels' ? deployed.labels : podAnnotationsOf(deployed)).has(key)) return undefined;
  const downtime = restartObstacle(workload, context);
  return downtime === undefined
    ? undefined
    : { reason: `it would restart the pods, and ${downtime}`, remedy: ALLOW_RESTART_REMEDY };
}

/** A deployed selector is not narrowed, so no reach shows that a label is all that tells its workload's pods apart. */
function identityInTheWay({ object, labels }: Workload, label: Label, { inventory }: Context): Obstacle | undefined {
  if (!IDENTITY_KEYS.includes(label.key)) return undefined;
  for (const [selector] of inventory.selectorsOver('pods', 'controller').selecting(labels, object.namespace)) {
    const holder = only(inventory.reach(selector, narrowed(selector.query, [label])));
    if (holder && inventory.controllersOf(holder).some(({ query }) => query.key === selector.query.key))
      return {
        reason: `its value sets ${nameOf(holder.object)} apart, whose selector also matches these pods`,
        remedy: 'Give the two workloads different values.',
      };
  }
  return undefined;
}

/** Where keys are carried to: the labels or the annotations of one template. */
interface Destination {
  object: KubeObject;
  section: Section;
  target: Field;
  makes: TemplateLocation['makes'];
}

function reachInTheWay(
  { object, target, makes }: Destination,
  added: readonly Label[],
  label: Label,
  { inventory }: Context,
): Obstacle | undefined {
  const made =
    workloadOf(object) ??
    machineSourcesOf(object, inventory).find(({ labelsPath }) => labelsPath.join() === target.path.join());
  const before: Labels = withLabels(made?.labels ?? target.stringMap(), added);
  const affected = {
    jobs: () => [],
    pods: () =>
      inventory
        .selectorsOver('pods')
        .affected(before, withLabels(before, [label]), object.namespace)
        .map(describeSelector),
    machines: () =>
      machineSelectorsAffected(inventory, object.namespace, before, withLabels(before, [label])).map(nameOf),
  }[makes]();
  if (affected.length === 0) return undefined;
  return {
    reason: `it would change which ${makes} are selected by ${some(affected, String)}`,
    remedy: 'Set it on the template yourself if that is what you want.',
  };
}

function obstacleTo(
  destination: Destination,
  added: readonly Label[],
  entry: Label,
  context: Context,
): Obstacle | undefined {
  const { object, section, target, makes } = destination;
  if (target.key(entry.key).value !== undefined)
    return {
      reason: 'the template has a value of its own, which wins',
      remedy: 'Remove one of the two, or make them equal.',
    };
  const pods = makes === 'pods' ? workloadOf(object) : undefined;
  const restart = pods && restartInTheWay(pods, section, entry.key, context);
  if (restart || section === 'annotations') return restart;
  return reachInTheWay(destination, added, entry, context) ?? (pods && identityInTheWay(pods, entry, context));
}

function carry(destination: Destination, travellers: readonly Label[], context: Context, outcome: Outcome): void {
  const { object, section, target } = destination;
  const at = { object, path: target.path };
  const own = target.stringMap();
  const added: Label[] = [];
  const skipped = new Map<Label, Obstacle>();
  // One key can clear the way for another, and a second pass must find nothing left to do.
  for (let before = -1; before < added.length;) {
    before = added.length;
    skipped.clear();
    for (const entry of travellers.filter((each) => own.get(each.key) !== each.value && !added.includes(each))) {
      const obstacle = obstacleTo(destination, added, entry, context);
      if (obstacle) skipped.set(entry, obstacle);
      else added.push(entry);
    }
  }
  for (const [{ key }, { reason, remedy }] of skipped) {
    const message = `${key} is not copied to ${formatPath(target.path)}: ${reason}.`;
    outcome.findings.push(finding('propagation', 'warning', at, message, remedy));
  }
  if (added.length === 0) return;
  const what = section === 'labels' ? formatLabels(added) : added.map(({ key }) => key).join(', ');
  outcome.edits.push(...added.map((entry) => setLabel(object, target.path, entry)));
  outcome.findings.push(finding('propagation', 'fixed', at, `Copied ${what} to ${formatPath(target.path)}.`));
}

/** Listed keys go from an object's metadata down to each of its templates. */
export const propagateMetadata: Rewrite = (context) => {
  const { inventory, settings } = context;
  const outcome = emptyOutcome();
  if (settings.propagate.length === 0) return outcome;
  const [isListed, stays, isForNodes] = [globs(settings.propagate), globs(STAYING_KEYS), globs(NODE_DOMAIN_KEYS)];
  const travels = ({ key }: Label): boolean => isListed(key) && (!stays(key) || isForNodes(key));
  for (const object of inventory.objects) {
    if (object.encrypted || !factsOf(object)?.templates || isWaived(object, 'propagation', settings)) continue;
    const workload = workloadOf(object);
    for (const section of ['labels', 'annotations'] as const) {
      const travellers = listLabels(object[section]).filter(travels);
      for (const { template, location } of travellers.length > 0 ? templatesOf(object, factsOf(object)) : []) {
        const target = template.key('metadata').key(section);
        if (workload?.kind.immutableTemplate) {
          const absent = travellers.filter(({ key }) => !target.stringMap().has(key));
          if (absent.length === 0) continue;
          outcome.findings.push(
            finding(
              'propagation',
              'note',
              { object, path: target.path },
              `Not copied to the template, which is immutable in a ${object.kind}: ${some(absent, ({ key }) => key)}.`,
            ),
          );
        } else if (!isOpaque(target.value) && !isOpaque(template.key('metadata').value)) {
          carry({ object, section, target, makes: location.makes }, travellers, context, outcome);
        }
      }
    }
  }
  return outcome;
};
