import type { KubeObject } from '../kubernetes/objects.ts';
import { child, valueAt, type Path, type Value } from '../manifests/value.ts';

/** The fields that tell the items of a list apart when their order changes. */
export const ITEM_NAMES = ['name', 'groupName'];

const nameOfItem = (item: Value | undefined): Value | undefined =>
  ITEM_NAMES.map((key) => child(item, key)).find(Boolean);

/** The same place in the deployed object. `undefined` if a named item on the way is not in the deployed list. */
export function deployedPath(object: KubeObject, path: Path, deployed: KubeObject): Path | undefined {
  const found: Path[number][] = [];
  for (const [depth, step] of path.entries()) {
    const list = typeof step === 'number' ? valueAt(deployed.body, found) : undefined;
    const name = list && nameOfItem(valueAt(object.body, path.slice(0, depth + 1)));
    const names = name && Array.isArray(list) ? list.map(nameOfItem) : [];
    const there = names.some(Boolean) && names[step as number] !== name ? names.indexOf(name) : step;
    if (there === -1) return undefined;
    found.push(there);
  }
  return found;
}

export function deployedValueAt(object: KubeObject, path: Path, deployed: KubeObject): Value | undefined {
  const there = deployedPath(object, path, deployed);
  return there && valueAt(deployed.body, there);
}
