// What selectors reach, worked out the slow way and with none of the product's code.
import { idOf } from './generators.ts';

export const podLabels = (object) => object.spec.template?.metadata.labels;
const namespaceOf = ({ metadata }) => metadata.namespace ?? 'default';

export function selects({ matchLabels = {}, matchExpressions = [] }, labels) {
  const holds = ({ key, operator, values = [] }) => {
    const [isThere, isListed] = [key in labels, values.includes(labels[key])];
    return { In: isListed, NotIn: !isListed, Exists: isThere, DoesNotExist: !isThere }[operator];
  };
  return Object.entries(matchLabels).every(([key, value]) => labels[key] === value) && matchExpressions.every(holds);
}

function selectorsOf({ kind, spec }) {
  const pod = spec.template?.spec;
  const term = pod?.affinity?.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0];
  return [
    [
      '',
      kind === 'Service' ? { matchLabels: spec.selector } : (spec.selector ?? spec.podSelector),
      spec.namespaceSelector,
    ],
    ['#peer', spec.ingress?.[0].from?.[0].podSelector],
    ['#spread', pod?.topologySpreadConstraints?.[0].labelSelector],
    ['#affinity', term?.labelSelector, term?.namespaceSelector],
  ].filter(([, selector]) => selector);
}

/** By selector, the ids of the `targets` that it selects. */
export function reachOf(objects, targets = objects) {
  return new Map(
    objects.flatMap((object) =>
      selectorsOf(object).map(([suffix, selector, isEverywhere]) => {
        const labelsOf = (target) =>
          object.kind === 'ServiceMonitor' ? target.kind === 'Service' && target.metadata.labels : podLabels(target);
        const reached = targets.filter(
          (target) =>
            (isEverywhere || namespaceOf(target) === namespaceOf(object)) &&
            labelsOf(target) &&
            selects(selector, labelsOf(target)),
        );
        return [idOf(object) + suffix, reached.map(idOf)];
      }),
    ),
  );
}
