import { memoize } from '../collections.ts';
import { CLUSTER_CLASS } from '../kubernetes/cluster-api/references.ts';
import { rowsFor } from '../kubernetes/immutables.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { rolloutHold } from '../kubernetes/rollout.ts';
import { FOR_NODES } from '../kubernetes/tables/labels.ts';
import { formatPath, isMapping, valueAt, type Value } from '../manifests/value.ts';
import type { Result } from '../pipeline/run.ts';
import { FLOWS, MACHINE, OWN_ANNOTATIONS, TEMPLATE_FLOWS, type Effect, type Flow } from './flows.ts';

/** Where one label or annotation ends up. */
export interface Landing {
  /** With its value for a label. An annotation's value may be long, or secret. */
  entry: string;
  /** The map that it is set in. */
  level: string;
  to: readonly string[];
  effect: Effect;
  isAdded: boolean;
}

function referencesIn(value: Value | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(referencesIn);
  if (!isMapping(value)) return [];
  const { kind, name } = value;
  return typeof kind === 'string' && typeof name === 'string'
    ? [nameOf({ kind, name })]
    : Object.values(value).flatMap(referencesIn);
}

const classTemplates = memoize(
  (inventory: Inventory) =>
    new Set(
      inventory
        .ofType(CLUSTER_CLASS)
        .flatMap(({ namespace, body }) => referencesIn(body.spec).map((name) => `${namespace} ${name}`)),
    ),
);

function flowsOf(object: KubeObject, { after, request }: Result): readonly Flow[] {
  const makes = TEMPLATE_FLOWS.find(([type]) => type.test(object.type))?.[1];
  if (makes === undefined) return Object.hasOwn(FLOWS, object.type) ? (FLOWS[object.type] ?? []) : [];
  const isFrozen = rowsFor(request.settings.immutableFields, object.type).some(({ path }) => path === 'spec');
  const effect = isFrozen
    ? 'immutable'
    : classTemplates(after).has(`${object.namespace} ${nameOf(object)}`)
      ? 'replaces machines'
      : 'only new machines';
  return [
    { path: 'metadata', to: [], effect: 'in place' },
    { path: 'spec.template.metadata', to: [makes], effect },
  ];
}

export function landingsOf(object: KubeObject, result: Result): Landing[] {
  const written = result.plan.before.get(object.id)?.body;
  return flowsOf(object, result).flatMap((flow) =>
    fieldsOf(object)
      .each(flow.path)
      .flatMap((metadata) =>
        (['labels', 'annotations'] as const).flatMap((section) => {
          const field = metadata.key(section);
          return [...field.stringMap()].map(([key, value]): Landing => {
            const way =
              section === 'labels'
                ? flow.to
                : flow.path === 'metadata' && OWN_ANNOTATIONS.test(key)
                  ? []
                  : (flow.annotationsTo ?? flow.to);
            const reachesNode =
              way.some((step) => step === MACHINE || step.startsWith(`${MACHINE} `)) && FOR_NODES[section].test(key);
            return {
              entry: section === 'labels' ? `${key}=${value}` : key,
              level: formatPath(field.path),
              to: reachesNode ? [...way, 'Node'] : way,
              effect:
                flow.effect === 'restarts pods' && rolloutHold(object) !== undefined ? 'only new pods' : flow.effect,
              isAdded: valueAt(written, [...field.path, key]) === undefined,
            };
          });
        }),
      ),
  );
}
