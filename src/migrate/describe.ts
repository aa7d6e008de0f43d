import { nameOf } from '../kubernetes/objects.ts';
import { formatQuery, readLabelSelector } from '../kubernetes/selectors/query.ts';
import { Field } from '../manifests/field.ts';
import { valueAt, type Mapping } from '../manifests/value.ts';
import { hanging } from '../report/layout.ts';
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

type Line = readonly [lead: string, text: string];

function describeMigration(migration: Migration, hasConsent: boolean): Line[] {
  const { workload, state, resumed, blockers, risks, notes } = migration;
  const selector = (body: Mapping): string =>
    formatQuery(readLabelSelector(new Field(body, [], workload.origin, '').at('spec.selector')));
  const consent = hasConsent ? '' : ' Pass --allow-downtime to go on all the same.';
  return [
    ['', `${nameOf(workload)} in ${workload.namespace}${resumed ? ' (begun by an earlier run)' : ''}`],
    ['  from: ', selector(state.old)],
    ['  to:   ', selector(state.manifest)],
    ['  pods that restart: ', describeRestarts(migration)],
    ...stepsOf(migration).map(({ name, description }, index): Line => [
      `  ${String(index + 1).padStart(2)}. `,
      `${description}${isDone(state, name) ? ' (done)' : ''}`,
    ]),
    ...notes.map((note): Line => ['  note: ', note]),
    ...risks.map((risk): Line => ['  not safe: ', risk + consent]),
    ...blockers.map((blocker): Line => ['  cannot go ahead: ', blocker]),
    ['', ''],
  ];
}

export function describePlan({ migrations, refusals }: Preparation, hasConsent: boolean, columns?: number): string {
  const others = refusals.map(({ object, message }): Line => [
    '',
    `The next sync would still be refused: ${object ? `${nameOf(object)}: ` : ''}${message}`,
  ]);
  const plans = migrations.flatMap((each) => describeMigration(each, hasConsent));
  const lines: Line[] = plans.length === 0 ? [['', 'No selector needs to move.'], ...others] : [...plans, ...others];
  return `${lines.flatMap(([lead, text]) => hanging(lead, text, columns)).join('\n')}\n`;
}
