import { nameOf } from '../kubernetes/objects.ts';
import { formatQuery, readLabelSelector } from '../kubernetes/selectors/query.ts';
import { Field } from '../manifests/field.ts';
import { valueAt, type Mapping } from '../manifests/value.ts';
import { plain } from '../report/plain.ts';
import { restartsPods, type Migration } from './plan.ts';
import type { Preparation } from './prepare.ts';
import { isDone } from './state.ts';
import { stepsOf } from './steps.ts';

function describeRestarts({ state }: Migration): string {
  const replicas = valueAt(state.old, ['spec', 'replicas']);
  const pods = typeof replicas === 'number' ? `all ${replicas}` : 'all';
  if (!restartsPods(state)) return 'none';
  if (valueAt(state.manifest, ['spec', 'updateStrategy', 'type']) === 'OnDelete')
    return 'none until you delete them, as its strategy is OnDelete';
  const partition = valueAt(state.manifest, ['spec', 'updateStrategy', 'rollingUpdate', 'partition']);
  if (typeof partition === 'number' && partition > 0)
    return `those from ordinal ${partition} up, once, as its update is partitioned`;
  return `${pods}, ${state.bridged ? 'twice' : 'once'}, by its own rollout strategy`;
}

function describeMigration(migration: Migration, hasConsent: boolean): string[] {
  const { workload, state, resumed, blockers, risks, notes } = migration;
  const selector = (body: Mapping): string =>
    formatQuery(readLabelSelector(new Field(body, [], workload.origin, '').at('spec.selector')));
  return [
    `${nameOf(workload)} in ${workload.namespace}${resumed ? ' (begun by an earlier run)' : ''}`,
    `  from: ${selector(state.old)}`,
    `  to:   ${selector(state.manifest)}`,
    `  pods that restart: ${describeRestarts(migration)}`,
    ...stepsOf(migration).map(
      ({ name, description }, index) =>
        `  ${String(index + 1).padStart(2)}. ${description}${isDone(state, name) ? ' (done)' : ''}`,
    ),
    ...notes.map((note) => `  note: ${note}`),
    ...risks.map((risk) => `  not safe: ${risk}${hasConsent ? '' : ' Pass --allow-downtime to go on all the same.'}`),
    ...blockers.map((blocker) => `  cannot go ahead: ${blocker}`),
    '',
  ];
}

export function describePlan({ migrations, refusals }: Preparation, hasConsent: boolean): string {
  const others = refusals.map(
    ({ object, message }) => `The next sync would still be refused: ${object ? `${nameOf(object)}: ` : ''}${message}`,
  );
  const plans = migrations.flatMap((each) => describeMigration(each, hasConsent));
  const lines = [...(plans.length === 0 ? ['No selector needs to move.'] : plans), ...others];
  return lines.map((line) => `${plain(line)}\n`).join('');
}
