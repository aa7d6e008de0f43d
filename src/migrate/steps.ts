import { MIGRATION_KEY, stateName } from '../baseline/migrations.ts';
import { formatLabels, listLabels } from '../kubernetes/labels.ts';
import { some } from '../rules/phrases.ts';
import { adopt, create, narrow, release, roll, tidy, unbridge } from './hand-over.ts';
import { migratedKind, POD } from './kinds.ts';
import { restartsPods, type Migration } from './plan.ts';
import type { ServiceMove } from './services.ts';
import { STEP_NAMES, type StepName } from './state.ts';
import { bridge, freeze, hold, relabel, remove } from './take-over.ts';
import type { Task } from './task.ts';

interface Step {
  name: StepName;
  run: (task: Task) => Promise<void>;
  description: string;
}

const show = (labels: Record<string, string>): string => formatLabels(listLabels(new Map(Object.entries(labels))));

function describeMoves(moves: readonly ServiceMove[], key: 'interim' | 'final'): string {
  return some(moves, (move) => `Service/${move.name} at ${show(move[key] ?? {})}`);
}

/** The steps that this migration needs, in order. */
export function stepsOf({ workload, state }: Pick<Migration, 'workload' | 'state'>): Step[] {
  const { kind } = workload;
  const ownsPods = migratedKind(workload).children === POD;
  const children = ownsPods ? 'pods' : 'ReplicaSet';
  const moved = state.services.filter(({ interim }) => interim);
  const early = state.services.filter(({ interim }) => interim && (ownsPods || !(MIGRATION_KEY in interim)));
  const late = state.services.filter((move) => !early.includes(move));
  const marks = show(state.marks);
  const steps: Record<StepName, [Step['run'], string | false]> = {
    freeze: [freeze, `Stop the ${kind}'s controller, by deleting it behind a finalizer`],
    hold: [
      hold,
      `Make ConfigMap/${stateName(workload)} the owner of its ${children}, so that no neighbour can adopt ${ownsPods ? 'them' : 'it'}${marks && `, and label the running pods ${marks}`}`,
    ],
    bridge: [bridge, moved.length > 0 && `Point ${describeMoves(moved, 'interim')}`],
    relabel: [
      relabel,
      `Give its ${children} the labels of the new selector${ownsPods && MIGRATION_KEY in state.marks ? `, and point ${describeMoves(moved, 'final')}` : ''}`,
    ],
    remove: [remove, `Let the old ${kind} go`],
    create: [create, `Create the new ${kind}, idle, with the live replica count and the tracking metadata`],
    adopt: [adopt, `Hand the ${children} to it`],
    release: [release, 'Let it act'],
    roll: [
      roll,
      restartsPods(state)
        ? 'Wait while it replaces the pods, by its own strategy'
        : 'Wait for it to report the same pods as ready',
    ],
    narrow: [narrow, late.length > 0 && `Point ${describeMoves(late, 'final')}`],
    unbridge: [
      unbridge,
      state.bridged && `Take ${MIGRATION_KEY} off the template, and wait while it replaces the pods again`,
    ],
    tidy: [
      tidy,
      'Return its fields to their managers, and delete the ConfigMap and the history that has the old labels',
    ],
  };
  return STEP_NAMES.flatMap((name) => {
    const [run, description] = steps[name];
    return description === false ? [] : { name, run, description };
  });
}
