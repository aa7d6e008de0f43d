import { memoize, unique } from '../../collections.ts';
import {
  COMPONENT_KEY,
  IDENTITY_KEYS,
  isReliable,
  labelOf,
  NAME_KEY,
  toLabelValue,
  withLabels,
  WORKLOAD_KEY,
  type Labels,
} from '../../kubernetes/labels.ts';
import { LabelIndex, type Labelled } from '../../kubernetes/selectors/indexes.ts';
import {
  holds,
  matches,
  narrowed,
  pins,
  queryOf,
  requireLabel,
  type Requirement,
} from '../../kubernetes/selectors/query.ts';
import { stemOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import type { Context } from '../context.ts';
import type { Attributor } from './attribute.ts';
import { isScaffold, isScaffoldLabel, setOf } from './collisions.ts';
import type { Addition, Ownership } from './decisions.ts';
import type { Identities } from './identity.ts';
import type { ServiceLabels } from './service-labels.ts';

/** The labels that the workload's pods will have. */
function plannedLabels(workload: Workload, identities: Identities): Labels {
  const identity = identities.labels.get(workload);
  return identity ? withLabels(workload.labels, [identity]) : workload.labels;
}

const plannedPods = memoize((identities: Identities) => {
  const workloads = [...identities.labels.keys()];
  return new LabelIndex(
    workloads.map((workload) => ({ workload, object: workload.object, labels: plannedLabels(workload, identities) })),
  );
});

/** Best first. A workload that needs no identity label is not given one for another selector's sake. */
function podCandidates({ selector, owners }: Ownership, identities: Identities, context: Context): Requirement[][] {
  const first = owners[0] as Workload;
  const labels = plannedLabels(first, identities);
  const ownKeys = context.inventory
    .controllersOf(first)
    .flatMap(({ query }) => query.requirements.map(({ key }) => key));
  const pick = (keys: readonly string[]): Requirement[] =>
    unique(keys)
      .flatMap((key) => labelOf(labels, key) ?? [])
      .filter((label) => isReliable(label) && !pins(selector.query, label) && !isScaffoldLabel(label, context.settings))
      .map(requireLabel);
  const identityKey = identities.labels.get(first)?.key ?? [];
  const singles = pick([identityKey, NAME_KEY, COMPONENT_KEY, ownKeys].flat()).map((each) => [each]);
  const canList = selector.location.syntax !== 'map' && owners.length > 1;
  const anyOf = (canList ? IDENTITY_KEYS : []).flatMap((key): Requirement[][] => {
    const values = owners.map((owner) => plannedLabels(owner, identities).get(key));
    return values.every((value): value is string => Boolean(value))
      ? [[{ key, operator: 'In', values: unique(values).sort() }]]
      : [];
  });
  const all = [...singles, pick([identityKey, ownKeys].flat()), ...anyOf].filter((each) => each.length > 0);
  if (!owners.some((owner) => identities.restarted.has(owner)) || isScaffold(selector.query, context.settings))
    return all;
  const needsNoRestart = (added: Requirement[]): boolean =>
    owners.every(({ labels }) => added.every((each) => holds(each, labels)));
  return [...all.filter(needsNoRestart), ...all];
}

/** What a selector of pods must also ask for, to reach its owners and no others, not even a test Pod. */
export function additionForPods(ownership: Ownership, identities: Identities, context: Context): Addition | undefined {
  const { selector, owners } = ownership;
  const wanted = setOf(owners);
  const requirements = podCandidates(ownership, identities, context).find((added) => {
    const query = queryOf([...selector.query.requirements, ...added]);
    // A new identity label is unique in its namespace only.
    const isLocal = selector.scope !== 'any' && selector.scope.length === 1;
    return (
      context.inventory.reach(selector, query).every((each) => wanted.has(each)) &&
      context.inventory.hooksUnder(selector, query).every((each) => wanted.has(each)) &&
      (isLocal ||
        plannedPods(identities)
          .reach(query, selector.scope)
          .every(({ workload }) => wanted.has(workload))) &&
      owners.every((owner) => matches(query, plannedLabels(owner, identities)))
    );
  });
  return requirements && { requirements, awaits: requirements };
}

/** A selector of Services asks for a label that they are given, and waits until they are narrowed themselves. */
export function additionForServices(
  { selector, owners, targets }: Ownership,
  identities: Identities,
  attributor: Attributor,
  services: ServiceLabels,
): Addition | undefined {
  const [owner] = owners;
  const identity = owner && identities.labels.get(owner);
  const names = [
    ...(owner ? [stemOf(owner.object.name), owner.object.name] : []),
    (targets[0] as Labelled).object.name,
  ];
  const label = [
    identity ?? (owner && labelOf(owner.labels, NAME_KEY)) ?? [],
    names.map((name) => ({ key: WORKLOAD_KEY, value: toLabelValue(name) })),
  ]
    .flat()
    // With a label that leaves it suspect, a second pass would narrow it again.
    .find(
      (each) =>
        isReliable(each) &&
        !attributor.isSuspect(narrowed(selector.query, [each]), owners) &&
        services.setsApart(selector, targets, each),
    );
  return label && { requirements: [requireLabel(label)], awaits: identity ? [requireLabel(identity)] : [] };
}
