import { isDeepStrictEqual } from 'node:util';
import { groupBy, sortBy, unique } from '../collections.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { formatQuery, formatRequirements } from '../kubernetes/selectors/query.ts';
import { isEditable, type Selector } from '../kubernetes/selectors/selector.ts';
import { count } from '../report/plain.ts';
import { IGNORE, TARGETS } from '../rules/annotations.ts';
import { names, some } from '../rules/phrases.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { roleOf } from '../rules/selectors/roles.ts';
import { asSentence } from '../rules/told.ts';
import { shellWord } from '../shell.ts';
import type { Fault } from './judge.ts';
import { CALLER_TYPES } from './kinds.ts';
import { managerOf, type Manager } from './managers.ts';
import type { Gap } from './read.ts';

type Meant = Extract<Fault, { type: 'meant' }>;

const qualified = ({ namespace, name }: Manager): string => (namespace ? `${namespace}/${name}` : name);

export function describeManager(manager: Manager): string {
  return `${manager.tool === 'helm' ? 'Helm release' : manager.kind} ${qualified(manager)}`;
}

/** Where the selector is written, and what brings on a guarded sync. */
const TOOLS: Readonly<Record<Exclude<Manager['tool'], 'operator'>, (manager: Manager) => [string, string]>> = {
  argocd: (manager) => [
    `the source of ${describeManager(manager)}`,
    `run "argocd app get ${shellWord(qualified(manager))} --hard-refresh" and sync, after updating any syncguard.lock`,
  ],
  flux: (manager) => [
    `the ${manager.kind === 'HelmRelease' ? 'values or postRenderers' : 'source'} of ${describeManager(manager)}`,
    'run it again, with a baseline that shows the rollout',
  ],
  helm: (manager) => [`the chart or values of ${describeManager(manager)}`, 'upgrade the release again'],
};

function describeStrangers({ selector, strangers, pods }: Fault): string {
  const own = managerOf(selector.object);
  const describe = ({ workload: { object }, pods }: Fault['strangers'][number]): string => {
    const manager = managerOf(object);
    const isOther = manager && !isDeepStrictEqual(manager, own) && nameOf(manager) !== nameOf(object);
    const place = object.namespace === selector.object.namespace ? '' : ` in ${object.namespace}`;
    return `${pods} of ${nameOf(object)}${place}${isOther ? ` (${describeManager(manager)})` : ''}`;
  };
  return some(strangers, describe, pods.workloads);
}

function describeImpact({ selector, impact, caller }: Fault): string {
  if (impact === 'idle-service') return 'None of those is ready, but each gets requests as soon as it is.';
  if (impact === 'webhook' && caller) return `Calls for ${nameOf(caller)} reach the wrong pod.`;
  return asSentence(roleOf(selector).harm);
}

function adviseOperator(manager: Manager): string {
  return `An operator writes this selector for ${describeManager(manager)}, so neither an edit nor syncguard can narrow it. Change the labels of the other pods, move one of the two to another namespace, or report it to the operator's authors.`;
}

function adviseStep(fault: Meant, manager: Manager | undefined): string {
  const { selector, owners, next, isKnownToRules } = fault;
  if (next.type === 'start-owner')
    return `No pod of ${names(owners)} is under it, so narrowing it now would leave it none. Start that first or, if the others have taken over, name them in ${TARGETS}.`;
  const [source, resync] =
    manager && manager.tool !== 'operator'
      ? TOOLS[manager.tool](manager)
      : ['its manifest', 'apply it again with --live'];
  const label = next.requirements ? formatRequirements(next.requirements) : 'a label of its own';
  const isOneApplication = owners.every(({ object }) => isDeepStrictEqual(managerOf(object), manager));
  const guarded = (text: string): string =>
    isKnownToRules && isOneApplication && isEditable(selector) ? ` ${text}` : '';
  switch (next.type) {
    case 'narrow':
      return `Add ${label}, which its own pods have, to the selector in ${source}.${guarded(`If syncguard is fixing it, that is the second step: ${resync}.`)}`;
    case 'await-rollout':
      return `Let the rollout of ${names(owners)} finish: ${label} is on ${next.labelled} of its ${count(next.pods, 'pod')}. Only then add that to the selector in ${source}.${guarded(`If syncguard is fixing it, that is the second step: after the rollout, ${resync}.`)}`;
    case 'label-pods':
      return `Add ${label} to the pod template of ${names(owners)}. Once it has rolled out, add that to the selector in ${source}.${guarded('Or put syncguard in front of its syncs, and it takes both steps.')}`;
  }
}

export function describeFault(fault: Fault): Finding {
  const { selector, pods, impact } = fault;
  const manager = managerOf(selector.object);
  const byOperator = manager?.tool === 'operator' ? adviseOperator(manager) : undefined;
  const start = `The selector ${formatQuery(selector.query)}`;
  if (fault.type === 'unowned') {
    const problem = `${start} reaches ${count(pods.reached, 'pod')} of unrelated workloads, and syncguard cannot tell which it is for: ${describeStrangers(fault)}.`;
    const message = { problem, cost: describeImpact(fault) };
    const remedy = `Narrow it to the one that it is meant for, or list all that it is meant for in ${TARGETS}.`;
    return finding('unknown-owner', 'warning', selector, message, byOperator ?? remedy);
  }
  const meant = `is meant for ${names(fault.owners)} (by ${fault.evidence})`;
  const share = `${pods.wrong} of its ${count(pods.reached, 'pod')} ${pods.wrong === 1 ? 'is' : 'are'} wrong`;
  const message = {
    problem: `${start} ${meant}, but ${share}: ${describeStrangers(fault)}.`,
    cost: describeImpact(fault),
  };
  const caution =
    impact === 'policy'
      ? 'First give the other pods a policy of their own, or they lose what this one does for them. '
      : '';
  return finding('wide-selector', 'warning', selector, message, byOperator ?? caution + adviseStep(fault, manager));
}

export function describeUnjudged(selector: Selector): Finding {
  const message = 'This selector does more than join conditions with "and", so syncguard does not check it.';
  return finding('not-compared', 'note', selector, message, `Check it yourself, and then waive this with ${IGNORE}.`);
}

const GRANT = 'Ask for the role in examples/rbac/scan.yaml';

/** Gaps that differ only by namespace or kind are told together, and each namespace and kind is named. */
export function describeGaps(gaps: readonly Gap[]): Finding[] {
  const say = (some: readonly Gap[], message: string, remedy: string): Finding =>
    some.every(({ type }) => CALLER_TYPES.includes(type))
      ? finding('not-compared', 'note', {}, `${message} A webhook's Service may pass for an ordinary one.`, remedy)
      : finding('not-compared', 'warning', {}, message, remedy);
  const kindsOf = (some: readonly Gap[]): string =>
    unique(some.map(({ type }) => type))
      .sort()
      .join(', ');
  const byCause = groupBy(
    sortBy(gaps, ({ namespace = '', type }) => `${namespace} ${type}`),
    ({ cause }) => cause,
  );
  const byNamespace = groupBy(byCause.get('forbidden') ?? [], ({ namespace }) => namespace);
  const forbidden = [...groupBy(byNamespace.values(), kindsOf)].map(([kinds, groups]) => {
    const namespaces = groups.flatMap(([gap]) => gap?.namespace ?? []);
    const place = namespaces.length > 0 ? ` in ${count(namespaces.length, 'namespace')}: ${namespaces.join(', ')}` : '';
    return say(groups.flat(), `It is forbidden to list ${kinds}${place}.`, `${GRANT}.`);
  });
  const unlisted = byCause.get('unlisted');
  const elsewhere = (some: readonly Gap[]): Finding =>
    say(
      some,
      `Only the context's namespace was tried for ${kindsOf(some)}: neither those nor the namespaces can be listed cluster-wide.`,
      `${GRANT}, or name each namespace with -n.`,
    );
  const failed = (byCause.get('failed') ?? []).map((gap) =>
    say(
      [gap],
      `${gap.type}${gap.namespace ? ` in ${gap.namespace}` : ''} was not read in full: ${gap.error.message}`,
      'Mend that, and scan again.',
    ),
  );
  return [...(unlisted ? [elsewhere(unlisted)] : []), ...forbidden, ...failed];
}
