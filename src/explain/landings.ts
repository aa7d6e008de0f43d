import { FOR_NODES, MACHINE_STEPS } from '../cluster-api/kinds.ts';
import { templateFlows } from '../cluster-api/template-flows.ts';
import type { ChangeEffect } from '../kubernetes/kind-facts.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { OWN_ANNOTATIONS } from '../kubernetes/well-known-labels.ts';
import { rolloutHold } from '../kubernetes/workloads/rollout.ts';
import { formatPath, valueAt } from '../manifests/value.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import { factsOf } from '../rules/kinds.ts';

/** Where one label or annotation ends up. */
export interface Landing {
  /** With its value for a label. An annotation's value may be long, or secret. */
  entry: string;
  /** The map that it is set in. */
  level: string;
  to: readonly string[];
  effect: ChangeEffect;
  isAdded: boolean;
}

export function landingsOf(object: KubeObject, { inventory, input, settings }: Analysis): Landing[] {
  const written = input.get(object.id)?.body;
  const flows = factsOf(object)?.flows ?? templateFlows(object, inventory, settings.immutableFields);
  return flows.flatMap((flow) =>
    fieldsOf(object)
      .each(flow.path)
      .flatMap((metadata) =>
        (['labels', 'annotations'] as const).flatMap((section) => {
          const field = metadata.key(section);
          return [...field.stringMap()].map(([key, value]): Landing => {
            const staysHere = flow.path === 'metadata' && OWN_ANNOTATIONS.test(key);
            const way = section === 'labels' ? flow.to : staysHere ? [] : (flow.annotationsTo ?? flow.to);
            const reachesNode = MACHINE_STEPS.some((step) => way.includes(step)) && FOR_NODES[section].test(key);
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
