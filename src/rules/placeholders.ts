import { append, cached, memoize } from '../collections.ts';
import { SELECTOR_PATH } from '../kubernetes/immutability/changes.ts';
import {
  formatQuery,
  hasOpaqueValue,
  matches,
  mayHold,
  queryOf,
  type Requirement,
} from '../kubernetes/selectors/query.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import { indexByEnds, isOpaque } from '../manifests/placeholders.ts';
import { valueAt } from '../manifests/value.ts';
import { names } from './phrases.ts';
import { finding, type Check, type Finding } from './rule.ts';

const MATCH_LABELS = [...SELECTOR_PATH, 'matchLabels'];

const withOpenLabels = memoize((reach: readonly Workload[]) =>
  reach.filter(({ labels }) => [...labels.values()].some(isOpaque)),
);

const indexesOf = memoize<readonly Workload[], Map<string, ReturnType<typeof indexByEnds>>>(() => new Map());
const sizeOf = (lists: readonly number[][]): number => lists.reduce((sum, list) => sum + list.length, 0);

/** The first workload that fits. Only those that may meet the rarest of the open requirements are tried. */
function findAmong(
  workloads: readonly Workload[],
  open: readonly Requirement[],
  fits: (workload: Workload) => boolean,
): Workload | undefined {
  const choices = open.flatMap(({ key, values }) => {
    const index = cached(indexesOf(workloads), key, () =>
      indexByEnds(workloads.map(({ labels }) => labels.get(key) ?? '')),
    );
    const found = values.map(index);
    return [found.flatMap(([heads]) => heads), found.flatMap(([, tails]) => tails)];
  });
  const [rarest = []] = choices.sort((a, b) => sizeOf(a) - sizeOf(b));
  const firsts = rarest.map((list) => list.find((position) => fits(workloads[position] as Workload)) ?? Infinity);
  return workloads[Math.min(...firsts)];
}

/** Says so where a collision depends on a value that is filled in later. */
export const checkPlaceholders: Check = ({ inventory }) => {
  const findings: Finding[] = [];
  const openKeys = new Map<string, string[]>();
  for (const { object, labels } of inventory.workloads) {
    labels.forEach((value, key) => {
      if (isOpaque(value) && !openKeys.get(object.namespace)?.includes(key)) append(openKeys, object.namespace, key);
    });
  }
  const remedy = 'Run syncguard where the values are filled in to be sure.';
  for (const workload of inventory.workloads.filter(({ object }) => inventory.owns(object))) {
    const { object } = workload;
    const hidden = [workload.labelsPath, SELECTOR_PATH, MATCH_LABELS].find((path) =>
      isOpaque(valueAt(object.body, path)),
    );
    const hint = 'These labels are a placeholder, so it was not checked for collisions.';
    if (hidden) findings.push(finding('not-compared', 'warning', { object, path: hidden }, hint, remedy));
    const isOpen = (each: Requirement): boolean =>
      each.operator === 'In' && (hasOpaqueValue(each) || (openKeys.get(object.namespace)?.includes(each.key) ?? false));
    for (const selector of inventory.controllersOf(workload).filter(({ query }) => query.requirements.some(isOpen))) {
      const { requirements } = selector.query;
      const relaxed = queryOf(
        requirements.map((each) => (isOpen(each) ? { key: each.key, operator: 'Exists', values: [] } : each)),
      );
      const near = inventory.reach(selector, relaxed);
      const other = findAmong(
        requirements.some(hasOpaqueValue) ? near : withOpenLabels(near),
        requirements.filter(isOpen),
        ({ group, labels }) =>
          group !== workload.group &&
          requirements.every((each) => mayHold(each, labels)) &&
          !matches(selector.query, labels),
      );
      if (other) {
        const message = `A placeholder hides whether ${formatQuery(selector.query)} also matches the pods of ${names([other])}.`;
        findings.push(finding('not-compared', 'warning', selector, message, remedy));
      }
    }
  }
  return findings;
};
