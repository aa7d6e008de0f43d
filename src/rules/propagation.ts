import { NODE_DOMAIN_KEYS } from '../cluster-api/kinds.ts';
import { machineSelectorsAffected, machineSourcesOf } from '../cluster-api/machine-labels.ts';
import { flatMap, only } from '../collections.ts';
import { globs } from '../globs.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { templatesOf, type TemplateLocation } from '../kubernetes/kind-facts.ts';
import {
  formatLabels,
  hasLabel,
  IDENTITY_KEYS,
  listLabels,
  withLabels,
  type Label,
  type Labels,
} from '../kubernetes/labels.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { narrowed } from '../kubernetes/selectors/query.ts';
import { isControllerKey } from '../kubernetes/selectors/run-time.ts';
import { describeSelector } from '../kubernetes/selectors/selector.ts';
import { STAYING_KEYS } from '../kubernetes/well-known-labels.ts';
import { podAnnotationsOf, workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import type { Field } from '../manifests/field.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { formatPath } from '../manifests/value.ts';
import { downtimeOf, isDeployedValue, restartsAnyway } from '../replay/downtime.ts';
import { describeHarm, harmOfSetting, isOfChange, type Harm } from '../replay/harm.ts';
import type { Context } from './context.ts';
import { factsOf } from './kinds.ts';
import { names, some } from './phrases.ts';
import { finding, podLabelsOf, setLabel, type Check, type Decided, type Finding, type Rewrite } from './rule.ts';

/** Where keys are carried to: the labels or the annotations of one template. */
interface Destination {
  object: KubeObject;
  section: 'labels' | 'annotations';
  target: Field;
  makes: TemplateLocation['makes'];
}

type Obstacle =
  | { reason: 'own-value' }
  | { reason: 'harm'; harm: Harm }
  | { reason: 'reselects'; selectedBy: readonly string[] }
  | { reason: 'identity'; of: Workload };

export type PropagationDecision = Destination &
  (
    | (Decided<'copied' | 'template-immutable'> & { entries: Label[] })
    | (Decided<'not-copied'> & { key: string; obstacle: Obstacle })
    /** The object no longer has a key that its deployed template has. */
    | Decided<'key-dropped'>
    /** The template stays with its deployed value. Without `edits`, the baseline does not say what that is. */
    | (Decided<'value-kept'> & { key: string; harm: Harm })
  );

/** The keys that the deployed pod template has in this section. */
function deployedEntries({ object, section, makes }: Destination, { baseline }: Context): Labels | undefined {
  const workload = makes === 'pods' ? workloadOf(object) : undefined;
  const deployed = workload && baseline?.deployedWorkload(workload);
  return deployed && (section === 'labels' ? deployed.labels : podAnnotationsOf(deployed));
}

/** What the replay has against giving the key this value, or against dropping it. */
function harmOfChanging(to: Destination, key: string, value: string | undefined, context: Context): Harm | undefined {
  const { baseline, harms } = context;
  const harm = harmOfSetting(to.object, key, harms);
  const isSame = harm && baseline && isDeployedValue(value, deployedEntries(to, context)?.get(key), baseline.snapshot);
  return isSame || (to.section === 'annotations' && harm && 'selector' in harm) ? undefined : harm;
}

/** Leaving a deployed key out would restart the pods as well, so it stays as it is. */
function keepDeployed(to: Destination, key: string, harm: Harm, context: Context): PropagationDecision | undefined {
  const value = deployedEntries(to, context)?.get(key);
  if (value === undefined) return undefined;
  const isKnown = !context.baseline?.snapshot.isAbridged || (to.section === 'labels' && value !== '');
  const edits = isKnown ? [setLabel(to.object, to.target.path, { key, value })] : undefined;
  return { ...to, type: 'value-kept', key, harm, edits };
}

function dropKeys(to: Destination, travels: (entry: Label) => boolean, context: Context): PropagationDecision[] {
  const { object, section, target } = to;
  const isGone = (entry: Label): boolean =>
    travels(entry) &&
    !isControllerKey(entry.key) &&
    !object[section].has(entry.key) &&
    target.key(entry.key).value === undefined;
  return listLabels(deployedEntries(to, context) ?? new Map())
    .filter(isGone)
    .map(({ key }) => {
      const harm = harmOfChanging(to, key, undefined, context);
      const edits = [{ object, path: [...target.path, key] }];
      return (
        (harm && isOfChange(harm) && keepDeployed(to, key, harm, context)) || { ...to, type: 'key-dropped', edits }
      );
    });
}

/** A deployed selector is not narrowed, so no reach shows that a label is all that tells its workload's pods apart. */
function identityInTheWay({ object, labels }: Workload, label: Label, { inventory }: Context): Obstacle | undefined {
  if (!IDENTITY_KEYS.includes(label.key)) return undefined;
  for (const [selector] of inventory.selectorsOver('pods', 'controller').selecting(labels, object.namespace)) {
    const holder = only(inventory.reach(selector, narrowed(selector.query, [label])));
    if (holder && inventory.controllersOf(holder).some(({ query }) => query.key === selector.query.key))
      return { reason: 'identity', of: holder };
  }
  return undefined;
}

function reachInTheWay(to: Destination, added: Label[], label: Label, inventory: Inventory): Obstacle | undefined {
  const { object, target, makes } = to;
  const made =
    workloadOf(object) ??
    machineSourcesOf(object, inventory).find(({ labelsPath }) => labelsPath.join() === target.path.join());
  const before = withLabels(made?.labels ?? target.stringMap(), added);
  const after = withLabels(before, [label]);
  const selectedBy = {
    jobs: () => [],
    pods: () => inventory.selectorsOver('pods').affected(before, after, object.namespace).map(describeSelector),
    machines: () => machineSelectorsAffected(inventory, object.namespace, before, after).map(nameOf),
  }[makes]();
  return selectedBy.length > 0 ? { reason: 'reselects', selectedBy } : undefined;
}

function obstacleTo(to: Destination, added: Label[], entry: Label, context: Context): Obstacle | undefined {
  if (to.target.key(entry.key).value !== undefined) return { reason: 'own-value' };
  const pods = to.makes === 'pods' ? workloadOf(to.object) : undefined;
  const harm = harmOfChanging(to, entry.key, entry.value, context);
  if (harm || to.section === 'annotations') return harm && { reason: 'harm', harm };
  return reachInTheWay(to, added, entry, context.inventory) ?? (pods && identityInTheWay(pods, entry, context));
}

function carry(to: Destination, listed: readonly Label[], context: Context): PropagationDecision[] {
  const own = to.target.stringMap();
  if (workloadOf(to.object)?.kind.immutableTemplate) {
    const entries = listed.filter(({ key }) => !own.has(key));
    return entries.length > 0 ? [{ ...to, type: 'template-immutable', entries }] : [];
  }
  const entries: Label[] = [];
  let skipped: PropagationDecision[] = [];
  // One key can clear the way for another, and a second pass must find nothing left to do.
  for (let before = -1; before < entries.length;) {
    [before, skipped] = [entries.length, []];
    for (const entry of listed.filter((each) => own.get(each.key) !== each.value && !entries.includes(each))) {
      const obstacle = obstacleTo(to, entries, entry, context);
      const kept = obstacle?.reason === 'harm' && keepDeployed(to, entry.key, obstacle.harm, context);
      if (obstacle) skipped.push(kept || { ...to, type: 'not-copied', key: entry.key, obstacle });
      else entries.push(entry);
    }
  }
  const edits = entries.map((entry) => setLabel(to.object, to.target.path, entry));
  return entries.length > 0 ? [...skipped, { ...to, type: 'copied', entries, edits }] : skipped;
}

function decide(context: Context): PropagationDecision[] {
  const { inventory, settings } = context;
  if (settings.propagate.length === 0) return [];
  const [isListed, stays, isForNodes] = [globs(settings.propagate), globs(STAYING_KEYS), globs(NODE_DOMAIN_KEYS)];
  const travels = ({ key }: Label): boolean => isListed(key) && (!stays(key) || isForNodes(key));
  return inventory.objects.flatMap((object) =>
    (['labels', 'annotations'] as const).flatMap((section) => {
      const listed = listLabels(object[section]).filter(travels);
      const isOpen = !object.encrypted && (listed.length > 0 || context.baseline?.deployed(object));
      return (isOpen ? templatesOf(object, factsOf(object)) : []).flatMap(({ template, location }) => {
        const target = template.key('metadata').key(section);
        const isHidden = isOpaque(target.value) || isOpaque(template.key('metadata').value);
        const to = { object, section, target, makes: location.makes };
        return isHidden ? [] : [...carry(to, listed, context), ...dropKeys(to, travels, context)];
      });
    }),
  );
}

function describeObstacle(obstacle: Obstacle, { makes }: Destination): [reason: string, remedy?: string] {
  switch (obstacle.reason) {
    case 'own-value':
      return ['the template has a value of its own, which wins', 'Remove one of the two, or make them equal.'];
    case 'harm':
      return describeHarm(obstacle.harm);
    case 'reselects':
      return [
        `it would change which ${makes} are selected by ${some(obstacle.selectedBy, String)}`,
        'Set it on the template yourself if that is what you want.',
      ];
    case 'identity':
      return [
        `its value sets ${names([obstacle.of])} apart, whose selector also matches these pods`,
        'Give the two workloads different values.',
      ];
  }
}

function describe(decision: PropagationDecision, { host }: Context): Finding[] {
  const { object, section, target } = decision;
  const [at, place] = [{ object, path: target.path }, formatPath(target.path)];
  if (decision.type === 'key-dropped') return [];
  if (decision.type === 'value-kept') {
    const [reason, remedy] = describeHarm(decision.harm);
    const change = `${decision.key} ${object[section].has(decision.key) ? 'has changed' : 'is gone'}`;
    const message = decision.edits
      ? `${change}, but ${place} keeps its deployed value: ${reason}.`
      : `${change}, and the lock does not hold the deployed value to keep in ${place}. Without it, ${reason}.`;
    return [finding('propagation', decision.edits ? 'warning' : 'error', at, message, remedy)];
  }
  if (decision.type === 'not-copied') {
    const [reason, remedy] = describeObstacle(decision.obstacle, decision);
    return [finding('propagation', 'warning', at, `${decision.key} is not copied to ${place}: ${reason}.`, remedy)];
  }
  const keys = decision.entries.map(({ key }) => key);
  const copied = `${host.appliesInput ? 'Copy' : 'Copied'} ${section === 'labels' ? formatLabels(decision.entries) : keys.join(', ')} to ${place}.`;
  const left = `Not copied to the template, which is immutable in a ${object.kind}: ${some(keys, String)}.`;
  return [
    decision.type === 'copied' ? finding('propagation', 'fixed', at, copied) : finding('propagation', 'note', at, left),
  ];
}

/** A key that was propagated and is no longer listed leaves the template, which nothing in the manifests shows. */
export const checkUnlistedKeys: Check = ({ inventory, baseline, host }) =>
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
      ...gone(annotations, podAnnotationsOf(deployed), podAnnotationsOf(workload)),
    ];
    const downtime =
      keys.length > 0 && !restartsAnyway(workload, deployed) && downtimeOf(workload, inventory, baseline);
    if (!downtime) return [];
    const message = `Its pods lose ${some(keys, ({ key }) => key)}, which the deployed ones share with it. That restarts them, and ${downtime}.`;
    return [
      finding(
        'propagation',
        'warning',
        podLabelsOf(workload),
        message,
        'If it was propagated, list it again until a restart is acceptable.',
      ),
    ];
  });

/** Listed keys go from an object's metadata down to each of its templates. */
export const propagateMetadata: Rewrite<PropagationDecision> = { waivedBy: 'propagation', decide, describe };
