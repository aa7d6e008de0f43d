import { restartDowntime } from '../kubernetes/workloads/rollout.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import { ALLOW_RESTART, allowsRestart } from './annotations.ts';
import type { Context } from './context.ts';

export const ALLOW_RESTART_REMEDY = `Annotate it with ${ALLOW_RESTART}: "true" when a restart is acceptable.`;

/** Why a new edit to this workload's template would be an outage of our making, if it would. */
export function restartObstacle(workload: Workload, { baseline }: Context): string | undefined {
  if (workload.kind.runsToCompletion || !baseline?.deployed(workload.object) || allowsRestart(workload.object))
    return undefined;
  return restartDowntime(workload.object);
}
