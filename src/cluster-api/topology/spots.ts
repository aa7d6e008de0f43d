// Classes are read through these and not through `Field`, so that an odd shape in one never stops a run.
import type { KubeObject } from '../../kubernetes/objects.ts';
import { parsePath, valueAt, type Path, type Value } from '../../manifests/value.ts';

/** A place in an object. */
export interface Spot {
  object: KubeObject;
  path: Path;
}

export function rootOf(object: KubeObject): Spot {
  return { object, path: [] };
}

export function below({ object, path }: Spot, more: string): Spot {
  return { object, path: [...path, ...parsePath(more)] };
}

export function valueOf({ object, path }: Spot, more = ''): Value | undefined {
  return valueAt(object.body, [...path, ...parsePath(more)]) ?? undefined;
}

export function textOf(spot: Spot, more?: string): string | undefined {
  const value = valueOf(spot, more);
  return typeof value === 'string' ? value : undefined;
}

export function itemsOf(spot: Spot, more: string): Spot[] {
  const { object, path } = below(spot, more);
  const list = valueOf(spot, more);
  return Array.isArray(list) ? list.map((_, index) => ({ object, path: [...path, index] })) : [];
}

/** Whether something other than a list, such as a placeholder, stands where one belongs. */
export function hidesItems(spot: Spot, more: string): boolean {
  const steps = parsePath(more);
  const isText = steps.some((_, index) => textOf(spot, steps.slice(0, index).join('.')) !== undefined);
  return isText || !Array.isArray(valueOf(spot, more) ?? []);
}
