import { FOR_NODES, MACHINE_STEPS } from '../cluster-api/kinds.ts';
import { templateFlows } from '../cluster-api/template-flows.ts';
import { ifLegible } from '../errors.ts';
import {
  changeEffectOf,
  OWN_METADATA,
  SECTIONS,
  templatesOf,
  type ChangeEffect,
  type Flow,
  type KindFacts,
} from '../kubernetes/kind-facts.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { OWN_ANNOTATIONS } from '../kubernetes/well-known-labels.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import { rolloutHold } from '../kubernetes/workloads/rollout.ts';
import type { Field } from '../manifests/field.ts';
import { formatPath, valueAt } from '../manifests/value.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import { factsOf, hasGuardedTemplates } from '../rules/kinds.ts';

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

interface Level {
  flow: Flow;
  metadata: Field;
}

const MADE = { pods: ['Pod'], jobs: ['Job'], machines: [MACHINE_STEPS[0]] };

/** The levels that follow from an operator's templates, where no flow is stated for them. */
function operatorLevels(object: KubeObject, facts: KindFacts | undefined, stated: readonly Level[]): Level[] {
  const own = { flow: OWN_METADATA, metadata: fieldsOf(object).key('metadata') };
  const levels = templatesOf(object, facts).flatMap(({ metadata, location: { path, makes, change } }) =>
    change ? { flow: { path, to: MADE[makes], effect: changeEffectOf(object, change) }, metadata } : [],
  );
  const isStated = ({ metadata }: Level): boolean =>
    stated.some((each) => each.metadata.path.join() === metadata.path.join());
  return (hasGuardedTemplates(facts) ? [own, ...levels] : []).filter((each) => !isStated(each));
}

export function landingsOf(object: KubeObject, { inventory, input, settings }: Analysis): Landing[] {
  const written = input.get(object.id)?.body;
  const facts = factsOf(object, settings);
  const isHeld = WORKLOAD_KINDS.has(object.type) && rolloutHold(object) !== undefined;
  const effectOf = (passed: ChangeEffect | undefined, { effect }: Flow): ChangeEffect =>
    passed ?? (isHeld && effect === 'restarts pods' ? 'only new pods' : effect);
  const stated = (facts?.flows ?? templateFlows(object, inventory, settings.immutableFields)).flatMap((flow) =>
    (ifLegible(() => fieldsOf(object).each(flow.path)) ?? []).map((metadata) => ({ flow, metadata })),
  );
  return [...stated, ...operatorLevels(object, facts, stated)].flatMap(({ flow, metadata }) =>
    SECTIONS.flatMap((section) => {
      const path = [...metadata.path, section];
      return [...(ifLegible(() => metadata.key(section).stringMap()) ?? [])].map(([key, value]): Landing => {
        const staysHere = flow.path === 'metadata' && OWN_ANNOTATIONS.test(key);
        const isPassedOn = flow.path === 'metadata' && facts?.passesOn?.keys.test(key);
        const way =
          section === 'labels' ? (isPassedOn ? ['Pod'] : flow.to) : staysHere ? [] : (flow.annotationsTo ?? flow.to);
        const reachesNode = MACHINE_STEPS.some((step) => way.includes(step)) && FOR_NODES[section].test(key);
        return {
          entry: section === 'labels' ? `${key}=${value}` : key,
          level: formatPath(path),
          to: reachesNode ? [...way, 'Node'] : way,
          effect: effectOf(section === 'labels' && isPassedOn ? facts?.passesOn?.effect : undefined, flow),
          isAdded: valueAt(written, [...path, key]) === undefined,
        };
      });
    }),
  );
}
