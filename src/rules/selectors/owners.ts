import { append, memoize, only, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { sourceFileOf } from '../../kubernetes/provenance.ts';
import { certificateSecretsOf } from '../../kubernetes/references.ts';
import { pinnedLabels } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import {
  declaredPorts,
  nameParts,
  podSpecOf,
  stemOf,
  workloadOf,
  type Workload,
} from '../../kubernetes/workloads/workload.ts';
import { declaredTargets, targetKey } from '../annotations.ts';
import type { Context, Settings } from '../context.ts';
import { isScaffoldLabel, setOf } from './collisions.ts';
import type { Evidence } from './decisions.ts';
import { targetPortsOf } from './traffic.ts';

type Candidates = readonly Workload[];
type Key = string | number;
type Index = ReadonlyMap<Key, Workload[]>;

export interface Owner {
  workload: Workload;
  evidence: Evidence;
}

/** An index of candidates by some keys of theirs, built once for each set of candidates. */
function indexBy(keysOf: (workload: Workload) => Iterable<Key>): (candidates: Candidates) => Index {
  return memoize((candidates: Candidates) => {
    const index = new Map<Key, Workload[]>();
    for (const workload of candidates) for (const key of new Set(keysOf(workload))) append(index, key, workload);
    return index;
  });
}

/** `a-b-c`, `a-b`, `a`. */
function prefixesOf(text: string, separator: RegExp): string[] {
  return [text, ...[...text.matchAll(separator)].map(({ index }) => text.slice(0, index)).reverse()];
}

function foldersOf(object: KubeObject): string[] {
  return prefixesOf(sourceFileOf(object) ?? '', /\//g).filter((folder) => /[^./]/.test(folder));
}

const byName = indexBy(({ object }) => [object.name, stemOf(object.name)]);
const byEnds = indexBy(({ object }) =>
  [nameParts(object.name)].filter(({ suffix }) => suffix).map(({ start, suffix }) => `${start} ${suffix}`),
);
const byPort = indexBy(declaredPorts);
const byFolder = indexBy(({ object }) => foldersOf(object));
const byServiceName = indexBy(({ serviceName }) => (serviceName === undefined ? [] : [serviceName]));
const bySecret = indexBy((workload) =>
  ['volumes[].secret.secretName', 'volumes[].projected.sources[].secret.name'].flatMap((path) =>
    podSpecOf(workload)
      .each(path)
      .flatMap((name) => name.string() ?? []),
  ),
);

/** What a `targets` annotation may call the workload: by its own name, or by that of a Rollout that runs it. */
export function targetKeysOf(workload: Workload, inventory: Inventory): string[] {
  return [workload, ...inventory.controllersOf(workload)].map(({ object }) => targetKey(object));
}

export const byTargetKey = memoize((inventory: Inventory) => indexBy((workload) => targetKeysOf(workload, inventory)));

/** The candidates that the object's `targets` annotation names. */
export function targetedIn(object: KubeObject, candidates: Candidates, inventory: Inventory): Candidates {
  return unique(
    (declaredTargets(object) ?? []).flatMap((target) => byTargetKey(inventory)(candidates).get(target) ?? []),
  );
}

function firstHit(index: Index, keys: readonly Key[]): Workload[] | undefined {
  return keys.map((key) => index.get(key)).find((hit) => hit !== undefined);
}

/** Two hits are as good as any number: either way there is no single owner. */
function anyHit(index: Index, keys: readonly Key[]): Workload[] {
  return unique(keys.flatMap((key) => index.get(key)?.slice(0, 2) ?? []));
}

/** The StatefulSets that get their pods' DNS names from this Service. */
export function governedBy({ object }: Selector, candidates: Candidates): Candidates {
  return (object.type === 'Service' && byServiceName(candidates).get(object.name)) || [];
}

export const isNamedAfter = ({ name }: KubeObject, start: string): boolean => prefixesOf(name, /[-.]/g).includes(start);

/** The candidate with the longest name that the object's name starts with. */
export function namesake(object: KubeObject, candidates: Candidates): Workload | undefined {
  const [named, suffixed] = [byName(candidates), byEnds(candidates)];
  // With a nameSuffix, a-webhook-service-s belongs to a-controller-manager-s.
  const suffixes =
    suffixed.size > 0 ? [...object.name.matchAll(/-/g)].map(({ index }) => object.name.slice(index)) : [];
  const hitsFor = (prefix: string): Workload[] | undefined =>
    suffixes.map((suffix) => suffixed.get(`${prefix} ${suffix}`)).find(Boolean) ?? named.get(prefix);
  const hits = prefixesOf(object.name, /[-.]/g).map(hitsFor).find(Boolean) ?? [];
  return only(hits) ?? only(hits.filter(({ kind }) => kind.takesIdentity));
}

type Finder = (selector: Selector, candidates: Candidates, inventory: Inventory) => Workload | undefined;

/** Strongest first. */
const FINDERS: readonly [Evidence, Finder][] = [
  ['sole match', (_, candidates) => only(candidates)],
  [
    'its own pod spec',
    ({ object }, candidates) => [workloadOf(object)].find((holder) => holder && setOf(candidates).has(holder)),
  ],
  ['serviceName', (selector, candidates) => governedBy(selector, candidates)[0]],
  ['name', ({ object }, candidates) => namesake(object, candidates)],
  [
    'certificate',
    ({ object }, candidates, inventory) => only(anyHit(bySecret(candidates), certificateSecretsOf(inventory, object))),
  ],
  ['origin', ({ object }, candidates) => only(firstHit(byFolder(candidates), foldersOf(object)))],
  ['target port', ({ object }, candidates) => only(anyHit(byPort(candidates), targetPortsOf(object)))],
];

export const ALL_EVIDENCE = FINDERS.map(([evidence]) => evidence);

/** A Service cannot be meant for pods that come and go, or that lack a named port which another has. */
function canServe({ object }: Selector, workload: Workload, candidates: Candidates): boolean {
  if (object.type !== 'Service') return true;
  if (workload.kind.runsToCompletion) return false;
  return targetPortsOf(object).every(
    (port) => typeof port === 'number' || !byPort(candidates).has(port) || declaredPorts(workload).has(port),
  );
}

/**
 * The Service's name says one workload and its port another, as redis-metrics does of redis and its exporter.
 * Scaffolded operators are exempt: they serve metrics on a port that they do not declare.
 */
function portSaysOtherwise(selector: Selector, workload: Workload, among: Candidates, settings: Settings): boolean {
  const [ports, declared] = [targetPortsOf(selector.object), declaredPorts(workload)];
  const isScaffolded =
    stemOf(workload.object.name) !== workload.object.name ||
    pinnedLabels(selector.query).some((label) => isScaffoldLabel(label, settings));
  if (isScaffolded || declared.size === 0 || ports.some((port) => declared.has(port))) return false;
  return ports.some((port) => byPort(among).has(port));
}

/** Affinity is mostly to other pods, so holding such a term is no evidence, unless it repeats the holder's own selector. */
function seeksOthers({ object, path, query }: Selector, candidates: Candidates, inventory: Inventory): boolean {
  const isOwn = (selector: Selector): boolean =>
    selector.location.role === 'controller' && selector.query.key === query.key;
  return candidates.length > 1 && path.includes('podAffinity') && !inventory.selectorsIn(object).some(isOwn);
}

/** Whose selector this is, by the strongest evidence short of the `targets` annotation. */
export function findOwner(
  selector: Selector,
  candidates: Candidates,
  context: Context,
  allowed: readonly Evidence[] = ALL_EVIDENCE,
): Owner | undefined {
  if (seeksOthers(selector, candidates, context.inventory)) return undefined;
  for (const [evidence, find] of FINDERS) {
    const workload = allowed.includes(evidence) && find(selector, candidates, context.inventory);
    if (!workload || !canServe(selector, workload, candidates)) continue;
    const isContested = evidence === 'name' && portSaysOtherwise(selector, workload, candidates, context.settings);
    return isContested ? undefined : { workload, evidence };
  }
  return undefined;
}
