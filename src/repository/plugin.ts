// What syncguard's Argo CD plugin would say of an application's lock, so that a check can say it first.
import { isDeepStrictEqual } from 'node:util';
import { HOSTS } from '../apps/hosts.ts';
import { FIRST_INSTALL, type Snapshot } from '../baseline/baseline.ts';
import { ifLegible } from '../errors.ts';
import { editedEntries } from '../lock/edited.ts';
import { staleFindings, toLock } from '../lock/entries.ts';
import { lockOf } from '../lock/format.ts';
import { differing } from '../lock/update.ts';
import { analyse, type Analysis, type Request } from '../pipeline/analyse.ts';
import { judge, type Result } from '../pipeline/findings.ts';
import { describeUnknown, heldAsUnknown, lockCommand } from '../pipeline/unknown.ts';
import type { Host } from '../rules/context.ts';
import { some } from '../rules/phrases.ts';
import { finding, makesEdits, type Finding, type Severity } from '../rules/rule.ts';
import { OWN_LOCK, SHARED_LOCK_COST } from './locks.ts';
import type { Member } from './member.ts';
import type { Plan } from './plan.ts';

const asPlugin = ({ host }: Request): Host => ({ ...host, baselineAdvice: HOSTS.argocd.baselineAdvice });

function sharedLock({ lockSharers }: Member, { decisions }: Analysis): Finding[] {
  if (lockSharers.length === 0 || !decisions.some(makesEdits)) return [];
  const message = { problem: `It reads the same lock as ${some(lockSharers, String)}.`, cost: SHARED_LOCK_COST };
  return [finding('not-compared', 'warning', {}, message, OWN_LOCK)];
}

const severityFor = ({ lockReading }: Member): Severity => (lockReading === 'sure' ? 'error' : 'warning');

/** The lock that the plugin read at the earlier revision. One that is unreadable is reported with that revision. */
function earlierLock(before: Member | undefined): Snapshot | undefined {
  return before && before.lockReading !== 'none' ? ifLegible(() => before.lock()) : undefined;
}

function missingLock(now: Member, earlier: Snapshot | undefined, request: Request): Finding[] {
  const { lock: name, isFirstInstall } = now.found.planned as Plan;
  const isSure = now.lockReading === 'sure';
  const say = (problem: string, outcome = 'refuses it'): Finding[] => {
    const cost = `The plugin ${outcome}${isSure ? '' : ', unless that reads its cluster (argocd.live)'}.`;
    const remedy = `Run ${lockCommand(request, '--live')}, and commit the lock. With no cluster, say --deployed or --first-install for --live.`;
    return [finding('no-baseline', severityFor(now), {}, { problem, cost }, remedy)];
  };
  const against = (deployed?: Snapshot): Analysis => analyse({ ...request, host: asPlugin(request), deployed });
  if (name !== undefined) return say(`Its parameter lock names ${name}, which is not in the repository.`);
  if (isFirstInstall)
    return earlier && differing(against(FIRST_INSTALL), against(earlier)).length > 0
      ? say(
          'This change deletes its lock, and it has the parameter firstInstall.',
          'edits what is deployed as if it were new',
        )
      : [];
  if (!(isSure || earlier) || request.settings.isAudit || heldAsUnknown(against()).length === 0) return [];
  return say(`${earlier ? 'This change deletes its lock' : 'It has no lock'}, and it needs edits.`);
}

/** As `lock --check --base` does. */
function editedLock(now: Member, result: Result, lock: Snapshot, earlier: Snapshot | undefined): Finding[] {
  const [existing, base] = [lockOf(lock), earlier && lockOf(earlier)];
  if (!existing || !base || isDeepStrictEqual(existing, base)) return [];
  const edited = editedEntries(existing, base, { result, lock: toLock(result) }, lock.name);
  return edited.map((each) => ({ ...each, severity: severityFor(now) }));
}

/** Unless `isAgainstRevision`, the check itself is against the lock, and has named what that lacks. */
export function pluginFindings(
  now: Member,
  before: Member | undefined,
  request: Request,
  isAgainstRevision: boolean,
): Finding[] {
  if (now.lockReading === 'none') return [];
  const [lock, earlier] = [now.lock(), earlierLock(before)];
  if (!lock) return missingLock(now, earlier, request);
  const result = judge({ ...request, deployed: lock });
  const unknown = isAgainstRevision ? describeUnknown({ ...result, host: asPlugin(request) }) : [];
  const ofLock = result.refused ? [] : [...staleFindings(result), ...editedLock(now, result, lock, earlier)];
  return [...unknown, ...ofLock, ...sharedLock(now, result)];
}
