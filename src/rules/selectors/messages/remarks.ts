import { nameOf } from '../../../kubernetes/objects.ts';
import { formatQuery } from '../../../kubernetes/selectors/query.ts';
import { describeSelector, type Selector } from '../../../kubernetes/selectors/selector.ts';
import { ANY_DIRECTION } from '../../../replay/policies.ts';
import { annotationAt, spellingOf, TARGETS } from '../../annotations.ts';
import type { Context } from '../../context.ts';
import { names, some } from '../../phrases.ts';
import { finding, podLabelsOf, type Finding } from '../../rule.ts';
import type { PolicyReport, Remark } from '../decisions.ts';
import { costOf } from './breadth.ts';

export function describePolicy({ policy, workloads, outcome, directions, when }: PolicyReport): Finding {
  const start = when === 'later' ? 'Once narrowed, this policy' : 'Narrowed, this policy';
  const way = directions[0] === ANY_DIRECTION ? '' : ` for ${directions.join(' and ')}`;
  const listed = outcome === 'own-policy' ? names(workloads) : workloads.map(({ object }) => nameOf(object)).join(', ');
  const message = {
    open: `${start} no longer ${way ? 'isolates' : 'applies to'} ${listed}${way}, and no other does.`,
    'cut-off': `${start} no longer allows anything to ${listed}${way}. Another policy isolates those pods, so they lose that traffic unless another allows it.`,
    'own-policy': `${start} no longer allows anything to ${listed}${way}. Those pods keep what their own policies allow.`,
  }[outcome];
  if (outcome === 'own-policy') return finding('wide-selector', 'note', policy, message);
  return finding(
    'wide-selector',
    when === 'earlier' ? 'note' : 'warning',
    policy,
    message,
    'Give each a policy of its own if it needs one.',
  );
}

export function describeRemark(remark: Remark, { inventory }: Context): Finding {
  if (remark.type === 'target-missed') {
    const { object, target, reached } = remark;
    const message = `${TARGETS} names ${spellingOf(object, target)}, which its selector does not reach. It reaches ${reached ? names(reached) : 'nothing in the input'}.`;
    const remedy = 'Write Kind/name, with any prefix or suffix that kustomize adds.';
    return finding('invalid-annotation', reached ? 'error' : 'warning', annotationAt(object, TARGETS), message, remedy);
  }
  if (remark.type === 'expression-unread') {
    const message =
      'This selector does more than join conditions with "and", so syncguard neither checks nor edits it.';
    const remedy = 'Check that it reaches only the pods that it is meant for.';
    return finding('not-compared', 'warning', remark.selector, message, remedy);
  }
  const { workload, selectors } = remark;
  const [first] = selectors as [Selector];
  const worst = selectors.find(({ location }) => location.role === 'service') ?? first;
  const problem = `Its pods are also selected by ${some(selectors, describeSelector)} of another application (${formatQuery(worst.query)}).`;
  const message = { problem, cost: costOf(worst, inventory) };
  const remedy = selectors.every(({ location }) => location.role === 'controller')
    ? 'Delete that workload if it is left over from a rename. Otherwise run syncguard on its application too, and "syncguard migrate" where it is deployed.'
    : 'Run syncguard on that application too.';
  return finding('uneditable-selector', 'warning', podLabelsOf(workload), message, remedy);
}
