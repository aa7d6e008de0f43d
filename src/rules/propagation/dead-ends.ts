// Listed keys that reach no template. Most objects make nothing, so only those that make pods or Machines are named.
import { memoize, words } from '../../collections.ts';
import { splitType } from '../../kubernetes/api-types.ts';
import { SECTIONS, templatesOf, type Section } from '../../kubernetes/kind-facts.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';
import { borrowedTemplateId } from '../../kubernetes/workloads/workload.ts';
import { child, isMapping, leavesOf, valueAt, type Value } from '../../manifests/value.ts';
import type { Context, Settings } from '../context.ts';
import { factsOf, hasGuardedTemplates } from '../kinds.ts';
import type { DeadEnd, DeadEndDecision, Destination } from './decisions.ts';
import { isListed, stays } from './keys.ts';

const POD_FIELDS = words('replicas containers podTemplate podMetadata podLabels podAnnotations tolerations');

/** Kubernetes' own kinds, and those of the tools that deploy: what they make is in other manifests. */
const MAKES_NOTHING = /^([^.]*|.*\.k8s\.io|.*\.fluxcd\.io)$/;

const selectingTypes = memoize((locations: Settings['locations']) => new Set(locations.map(({ type }) => type)));

/** Their replicas are copies of data. */
const DATA_KINDS = /(Topic|Stream|Consumer|Bucket|KeyValue|ObjectStore|Index|Queue)$/;

/** Whether it is a custom kind that nothing else tells about. */
function isUnknownKind({ type }: KubeObject, { locations }: Settings): boolean {
  const { group, kind } = splitType(type);
  if (DATA_KINDS.test(kind) || selectingTypes(locations).has(type)) return false;
  if (group.endsWith('cluster.x-k8s.io')) return kind.endsWith('ControlPlane');
  return !MAKES_NOTHING.test(group) && !/^App(lication|licationSet|Project)\.argoproj\.io$/.test(type);
}

function seemsToMakePods({ body: { spec } }: KubeObject): boolean {
  const parts = isMapping(spec) ? [spec, ...Object.values(spec).flat(), valueAt(spec, ['template', 'spec'])] : [];
  const has = (part: Value | undefined, key: string): boolean => child(part, key) !== undefined;
  return parts.some(
    (part) => POD_FIELDS.some((key) => has(part, key)) || (has(part, 'image') && has(part, 'resources')),
  );
}

function isInSpec({ body }: KubeObject, key: string): boolean {
  return leavesOf(body.spec).some(([path]) => path.at(-1) === key);
}

/** The objects whose own template takes the place of this one's, and lacks the key. */
function overriding(object: KubeObject, section: Section, key: string, { inventory }: Context): KubeObject[] {
  const { type, label = '' } = factsOf(object)?.overriddenBy ?? {};
  return (type === undefined ? [] : inventory.ofType(type)).filter(
    (other) =>
      other.namespace === object.namespace &&
      other.labels.get(label) === object.name &&
      !other[section].has(key) &&
      templatesOf(other, factsOf(other)).some(({ metadata }) => !metadata.key(section).key(key).present),
  );
}

function deadEndOf(
  object: KubeObject,
  section: Section,
  key: string,
  open: readonly Destination[],
  context: Context,
): DeadEnd | undefined {
  const { inventory, settings } = context;
  const facts = factsOf(object, settings);
  const isNamed = settings.propagate.includes(key);
  if (!facts?.templates) {
    const isJudged =
      !WORKLOAD_KINDS.has(object.type) && isUnknownKind(object, settings) && (isNamed || !stays(key, object, settings));
    const makesPods = isJudged && seemsToMakePods(object);
    return isJudged && (makesPods || isNamed) && !isInSpec(object, key)
      ? { reason: 'unknown-kind', makesPods }
      : undefined;
  }
  const targets = open.filter((each) => each.section === section);
  if (stays(key, object, settings))
    return isNamed && targets.some(({ target }) => !target.key(key).present) ? { reason: 'stays' } : undefined;
  const by = targets.length > 0 ? overriding(object, section, key, context) : [];
  if (by.length > 0) return { reason: 'overridden', by };
  if (targets.length > 0 || (section === 'labels' && facts.passesOn?.keys.test(key))) return undefined;
  if (templatesOf(object, facts).length > 0) return isInSpec(object, key) ? undefined : { reason: 'hidden' };
  const lenderId = borrowedTemplateId(object);
  if (lenderId === undefined) {
    // A Cluster with no topology leaves its Machines to other objects.
    return hasGuardedTemplates(facts) ? { reason: 'no-template', advice: facts.withoutTemplate } : undefined;
  }
  const lender = inventory.get(lenderId);
  return lender && (lender[section].has(key) || isInSpec(lender, key)) ? undefined : { reason: 'borrows', lender };
}

/** `open` has the object's templates. */
export function deadEndsOf(object: KubeObject, open: readonly Destination[], context: Context): DeadEndDecision[] {
  const { settings } = context;
  return SECTIONS.flatMap((section) => {
    const byReason = new Map<DeadEnd['reason'], DeadEndDecision>();
    for (const key of [...object[section].keys()].filter((each) => isListed(each, settings))) {
      const deadEnd = deadEndOf(object, section, key, open, context);
      if (!deadEnd) continue;
      const keys = [...(byReason.get(deadEnd.reason)?.keys ?? []), key];
      const isNamed = keys.some((each) => settings.propagate.includes(each));
      byReason.set(deadEnd.reason, { type: 'goes-nowhere', object, section, keys, deadEnd, isNamed });
    }
    return [...byReason.values()];
  });
}

/** A kind that shows no sign of pods is named once for a key, and only if nothing else in the input could take that. */
export function lessNoise(found: readonly DeadEndDecision[], { inventory, settings }: Context): DeadEndDecision[] {
  const isVague = ({ deadEnd }: DeadEndDecision): boolean => deadEnd.reason === 'unknown-kind' && !deadEnd.makesPods;
  if (!found.some(isVague)) return [...found];
  const makers = inventory.objects.filter(
    (object) => WORKLOAD_KINDS.has(object.type) || factsOf(object, settings)?.templates,
  );
  const covered = new Set([
    ...makers.flatMap(({ labels, annotations }) => [...labels.keys(), ...annotations.keys()]),
    ...found.flatMap((each) => (isVague(each) ? [] : each.keys)),
  ]);
  return found.flatMap((each) => {
    if (!isVague(each)) return each;
    const keys = each.keys.filter((key) => !covered.has(key));
    for (const key of keys) covered.add(key);
    return keys.length > 0 ? { ...each, keys } : [];
  });
}
