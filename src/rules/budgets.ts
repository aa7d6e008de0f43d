import { names } from './phrases.ts';
import { finding, podLabelsOf, type Check } from './rule.ts';

export const checkBudgets: Check = ({ inventory }) => {
  if (inventory.ofType('PodDisruptionBudget.policy').length < 2) return [];
  const budgets = inventory.selectorsOver('pods', 'budget');
  return inventory.workloads.flatMap((workload) => {
    const { object, labels, kind } = workload;
    if (!inventory.owns(object) || kind.runsToCompletion) return [];
    const groups = budgets
      .selecting(labels, object.namespace)
      .filter(([each]) => each.object.kind === 'PodDisruptionBudget');
    const count = groups.reduce((sum, group) => sum + group.length, 0);
    if (count < 2) return [];
    const shown = groups.flatMap((group) => group.slice(0, 5));
    const message = {
      problem: `Its pods are under ${names(shown, count)}.`,
      cost: 'A pod under two budgets cannot be evicted, so drains block.',
    };
    return finding('overlapping-budgets', 'warning', podLabelsOf(workload), message, 'Narrow or remove all but one.');
  });
};
