import { migrationId, migrationOf } from '../baseline/migrations.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { LabelIndex } from '../kubernetes/selectors/indexes.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { some } from './phrases.ts';
import { finding, type Check, type Finding } from './rule.ts';

/** A sync undoes what a migration has done to its workload and to the Services over it. */
export const checkMigrations: Check = ({ inventory, baseline }) => {
  const marked = baseline?.inventory.objects.filter(migrationOf) ?? [];
  if (!baseline || marked.length === 0) return [];
  const ids = new Set(marked.map(migrationOf));
  const moving = new LabelIndex(marked.flatMap((object) => workloadOf(object) ?? []));
  const selectsMoving = (selector: Selector | undefined): boolean =>
    selector !== undefined &&
    (migrationOf(selector.object) !== undefined || moving.reach(selector.query, selector.scope).length > 0);
  const isOver = (service: KubeObject): boolean =>
    inventory
      .selectorsIn(service)
      .some((each) => selectsMoving(each) || selectsMoving(baseline.deployedSelector(each)));
  const remedy = `Run "syncguard migrate --apply" on the same manifests until it ends with status 0, and then sync. Its marks are on ${some(marked, nameOf)}.`;
  const say = (object: KubeObject, what: string): Finding =>
    finding(
      'unfinished-migration',
      'error',
      { object },
      { problem: `${what} has begun and not finished.`, cost: 'A sync now can leave Services without pods.' },
      remedy,
    );
  const workloads = inventory.objects.filter(
    (object) => WORKLOAD_KINDS.has(object.type) && ids.has(migrationId(object)),
  );
  return workloads.length > 0
    ? workloads.map((object) => say(object, 'Its migration'))
    : inventory
        .ownOfType('Service')
        .filter(isOver)
        .map((object) => say(object, 'The migration of its workload'));
};
