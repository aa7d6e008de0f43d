// What syncguard's Argo CD plugin would say of an application's lock, so that a check can say it first.
import { HOSTS } from '../apps/hosts.ts';
import { staleFindings } from '../lock/entries.ts';
import { analyse, type Analysis, type Request } from '../pipeline/analyse.ts';
import { judge } from '../pipeline/findings.ts';
import { describeUnknown, heldAsUnknown } from '../pipeline/unknown.ts';
import type { Host } from '../rules/context.ts';
import { some } from '../rules/phrases.ts';
import { finding, makesEdits, type Finding } from '../rules/rule.ts';
import { OWN_LOCK, SHARED_LOCK_COST } from './locks.ts';
import type { Member } from './member.ts';
import type { Plan } from './plan.ts';

const asPlugin = ({ host }: Request): Host => ({ ...host, baselineAdvice: HOSTS.argocd.baselineAdvice });

function sharedLock({ lockSharers }: Member, { decisions }: Analysis): Finding[] {
  if (lockSharers.length === 0 || !decisions.some(makesEdits)) return [];
  const message = { problem: `It reads the same lock as ${some(lockSharers, String)}.`, cost: SHARED_LOCK_COST };
  return [finding('not-compared', 'warning', {}, message, OWN_LOCK)];
}

function missingLock({ found, lockReading }: Member, before: Member | undefined, request: Request): Finding[] {
  const { lock: name, isFirstInstall } = found.planned as Plan;
  const isSure = lockReading === 'sure';
  const say = (problem: string): Finding[] => {
    const cost = `The plugin refuses it${isSure ? '' : ', unless that reads its cluster (argocd.live)'}.`;
    return [finding('no-baseline', isSure ? 'error' : 'warning', {}, { problem, cost }, HOSTS.argocd.baselineAdvice)];
  };
  if (name !== undefined) return say(`Its parameter lock names ${name}, which is not in the repository.`);
  if (isFirstInstall || !(isSure || before?.lockFile) || request.settings.isAudit) return [];
  if (heldAsUnknown(analyse({ ...request, host: asPlugin(request) })).length === 0) return [];
  return say(`${before?.lockFile ? 'This change deletes its lock' : 'It has no lock'}, and it needs edits.`);
}

/** Unless `isAgainstRevision`, the check itself is against the lock, and has named what that lacks. */
export function pluginFindings(
  now: Member,
  before: Member | undefined,
  request: Request,
  isAgainstRevision: boolean,
): Finding[] {
  if (now.lockReading === 'none') return [];
  const lock = now.lock();
  if (!lock) return missingLock(now, before, request);
  const result = judge({ ...request, deployed: lock });
  const unknown = isAgainstRevision ? describeUnknown({ ...result, host: asPlugin(request) }) : [];
  return [...unknown, ...(result.refused ? [] : staleFindings(result)), ...sharedLock(now, result)];
}
