import { flatMap } from '../../collections.ts';
import { DIGEST_PREFIX } from '../../kubernetes/immutability/differences.ts';
import { SECTIONS } from '../../kubernetes/kind-facts.ts';
import { listLabels, withLabels, type Label } from '../../kubernetes/labels.ts';
import { isControllerKey } from '../../kubernetes/selectors/run-time.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Context } from '../context.ts';
import { setLabel, type Rewrite } from '../rule.ts';
import { deadEndsOf, lessNoise } from './dead-ends.ts';
import type { DeadEndDecision, Destination, Obstacle, PropagationDecision } from './decisions.ts';
import { destinationsOf } from './destinations.ts';
import { isListed, travels } from './keys.ts';
import { describe } from './messages.ts';
import { obstacleTo, obstacleToDropping } from './obstacles.ts';
import { holdersOf } from './unread.ts';

/** The selectors that a Job's pods come under, or leave, with the labels that they are deployed with. */
function reselectedBy({ workload, guard, section }: Destination, entries: Label[], { inventory }: Context): Selector[] {
  if (!workload || !guard || section !== 'labels') return [];
  const { labels, object } = workload;
  return inventory.selectorsOver('pods').affected(labels, withLabels(labels, entries), object.namespace);
}

/** Leaving a deployed key out would be a change as well, so it stays as it is. */
function keepDeployed(
  to: Destination,
  key: string,
  obstacle: Obstacle,
  context: Context,
): PropagationDecision | undefined {
  const value = to.deployed?.get(key);
  if (value === undefined) return undefined;
  const isLiteral = to.guard ? !value.startsWith(DIGEST_PREFIX) : to.section === 'labels';
  const isKnown = !context.baseline?.snapshot.isAbridged || (isLiteral && value !== '');
  // The lock holds no value since a change does no harm.
  if (!isKnown && to.guard?.isDisruptive === false && obstacle.reason !== 'harm') return undefined;
  if (!isKnown) return { ...to, type: 'value-lost', key, obstacle };
  const edits = [setLabel(to.object, to.target.path, { key, value })];
  return { ...to, type: 'value-kept', key, obstacle, edits, reselects: reselectedBy(to, [{ key, value }], context) };
}

/** Where the server rejects a change, it says so itself, and nothing restarts. */
function atRisk(to: Destination, key: string, context: Context): PropagationDecision | undefined {
  const { guard } = to;
  if (!guard?.isDisruptive || guard.effect === 'immutable') return undefined;
  const holders = holdersOf(to, key, context);
  return holders.length > 0 ? { ...to, type: 'key-at-risk', key, holders, guard } : undefined;
}

function dropKeys(to: Destination, context: Context): PropagationDecision[] {
  const { object, section, target, deployed } = to;
  const isGone = (key: string): boolean =>
    travels(key, object, context.settings) &&
    !isControllerKey(key) &&
    !object[section].has(key) &&
    target.key(key).value === undefined;
  return [...(deployed?.keys() ?? [])].filter(isGone).map((key) => {
    const obstacle = obstacleToDropping(to, key, context);
    const edits = [{ object, path: [...target.path, key] }];
    return (obstacle && keepDeployed(to, key, obstacle, context)) ?? { ...to, type: 'key-dropped', edits };
  });
}

function carry(to: Destination, context: Context): PropagationDecision[] {
  const { object, section, target, guard } = to;
  const listed = listLabels(object[section]).filter(({ key }) => travels(key, object, context.settings));
  if (listed.length === 0) return [];
  const own = target.stringMap();
  const entries: Label[] = [];
  let skipped: PropagationDecision[] = [];
  let guarded: string[] = [];
  // One key can clear the way for another, and a second pass must find nothing left to do.
  for (let before = -1; before < entries.length;) {
    [before, skipped, guarded] = [entries.length, [], []];
    for (const entry of listed.filter((each) => own.get(each.key) !== each.value && !entries.includes(each))) {
      const obstacle = obstacleTo(to, entries, entry, context);
      const mayKeep = obstacle && (guard ? obstacle.reason !== 'own-value' : obstacle.reason === 'harm');
      const kept = mayKeep && (keepDeployed(to, entry.key, obstacle, context) ?? atRisk(to, entry.key, context));
      if (!obstacle) entries.push(entry);
      else if (kept) skipped.push(kept);
      else if (obstacle.reason === 'guard') guarded.push(entry.key);
      else skipped.push({ ...to, type: 'not-copied', keys: [entry.key], obstacle });
    }
  }
  if (guard && guarded.length > 0)
    skipped.push({ ...to, type: 'not-copied', keys: guarded, obstacle: { reason: 'guard', guard } });
  if (entries.length === 0) return skipped;
  const edits = entries.map((entry) => setLabel(object, target.path, entry));
  return [...skipped, { ...to, type: 'copied', entries, edits, reselects: reselectedBy(to, entries, context) }];
}

function decide(context: Context): PropagationDecision[] {
  const { inventory, baseline, settings } = context;
  if (settings.propagate.length === 0) return [];
  const deadEnds: DeadEndDecision[] = [];
  const decisions = flatMap(inventory.objects, (object) => {
    const hasKeys = SECTIONS.some((section) => [...object[section].keys()].some((key) => isListed(key, settings)));
    const destinations = hasKeys || baseline?.deployed(object) ? destinationsOf(object, context) : [];
    if (hasKeys) deadEnds.push(...deadEndsOf(object, destinations, context));
    return destinations.flatMap((to) => [...carry(to, context), ...dropKeys(to, context)]);
  });
  return [...decisions, ...lessNoise(deadEnds, context)];
}

/** Listed keys go from an object's metadata down to each of its templates. */
export const propagateMetadata: Rewrite<PropagationDecision> = { waivedBy: 'propagation', decide, describe };
