import { CannotRun } from '../../errors.ts';
import { nameOf, objectId, type KubeObject } from '../../kubernetes/objects.ts';
import { child, itemsAt } from '../../manifests/value.ts';
import { some } from '../../rules/phrases.ts';
import type { Found } from '../walk.ts';

function awaitedBy({ body, type, namespace }: KubeObject): string[] {
  return itemsAt(body, ['spec', 'dependsOn']).flatMap((entry) => {
    const [name, place = namespace] = ['name', 'namespace'].map((key) => child(entry, key));
    return typeof name === 'string' && typeof place === 'string' ? objectId(type, place, name) : [];
  });
}

/** Those of the map's keys from which a path leads round for ever. */
function endless(edges: ReadonlyMap<string, readonly string[]>): Set<string> {
  const left = new Set(edges.keys());
  for (let size = -1; size !== left.size;) {
    size = left.size;
    for (const id of left) if (!edges.get(id)?.some((other) => left.has(other))) left.delete(id);
  }
  return left;
}

/** Flux never applies one that waits, through `dependsOn`, for itself. */
export function withDependencyCycles(all: Found[]): Found[] {
  const keyOf = ({ parent }: Found, id: string): string => `${parent?.cluster} ${id}`;
  const byKey = new Map(all.flatMap((each) => (each.declaration ? [[keyOf(each, each.declaration.id), each]] : [])));
  const edges = new Map(
    [...byKey].map(([key, each]) => [key, awaitedBy(each.declaration as KubeObject).map((id) => keyOf(each, id))]),
  );
  const stuck = endless(edges);
  for (const key of stuck) {
    const reached = new Set(edges.get(key)?.filter((each) => stuck.has(each)));
    const direct = [...reached].map((each) => byKey.get(each)?.declaration as KubeObject);
    for (const each of reached) for (const next of edges.get(each) ?? []) reached.add(next);
    if (!reached.has(key)) continue;
    const message = `Flux never applies it, since its dependsOn leads back to it in a cycle, through ${some(direct, nameOf)}`;
    (byKey.get(key) as Found).plan = new CannotRun(message);
  }
  return all;
}
