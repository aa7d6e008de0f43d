import { names } from './phrases.ts';
import { finding, type Check } from './rule.ts';

export const checkBudgets: Check = ({ inventory }) => {
  const budgets = inventory.selectorsOver('pods', 'budget');
  if (inventory.ofType('PodDisruptionBudget.policy').length < 2) return [];
  return inventory.workloads.flatMap(({ object, labels, labelsPath, kind }) => {
    if (!inventory.owns(object) || kind.runsToCompletion) return [];
    const groups = budgets
      .selecting(labels, object.namespace)
      .filter(([selector]) => selector.object.kind === 'PodDisruptionBudget');
    const count = groups.reduce((sum, group) => sum + group.length, 0);
    if (count < 2) return [];
    return finding(
      'overlapping-budgets',
      'warning',
      { object, path: labelsPath },
      `Its pods are under ${names(
        groups.flatMap((group) => group.slice(0, 5)),
        count,
      )}. A pod under two budgets cannot be evicted, so drains block.`,
      'Narrow or remove all but one.',
    );
  });
};
