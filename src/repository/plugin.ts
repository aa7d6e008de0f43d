// What syncguard's Argo CD plugin would say of an application's lock, so that a check can say it first.
import { HOSTS } from '../apps/hosts.ts';
import { staleFindings } from '../lock/entries.ts';
import type { Analysis, Request } from '../pipeline/analyse.ts';
import { judge } from '../pipeline/findings.ts';
import { describeUnknown } from '../pipeline/unknown.ts';
import { some } from '../rules/phrases.ts';
import { finding, isCarriedOut, type Finding } from '../rules/rule.ts';
import { OWN_LOCK, SHARED_LOCK_COST } from './locks.ts';
import type { Member } from './member.ts';

const hasEdits = ({ decisions }: Analysis): boolean =>
  decisions.some((each) => isCarriedOut(each) && each.edits?.length);

function sharedLock({ lockSharers }: Member, analysis: Analysis): Finding[] {
  if (lockSharers.length === 0 || !hasEdits(analysis)) return [];
  const message = { problem: `It reads the same lock as ${some(lockSharers, String)}.`, cost: SHARED_LOCK_COST };
  return [finding('not-compared', 'warning', {}, message, OWN_LOCK)];
}

function deletedLock(before: Member | undefined, request: Request): Finding[] {
  if (!before?.lockFile || !hasEdits(judge({ ...request, deployed: before.lock() }))) return [];
  const message = {
    problem: 'This change deletes its lock, and it needs edits.',
    cost: 'The plugin refuses it, unless that reads its cluster (argocd.live).',
  };
  return [finding('no-baseline', 'warning', {}, message, HOSTS.argocd.baselineAdvice)];
}

/** Unless `isAgainstRevision`, the check itself is against the lock, and has named what that lacks. */
export function pluginFindings(
  now: Member,
  before: Member | undefined,
  request: Request,
  isAgainstRevision: boolean,
): Finding[] {
  if (!now.usesPlugin) return [];
  const lock = now.lock();
  if (!lock) return deletedLock(before, request);
  const host = { ...request.host, baselineAdvice: HOSTS.argocd.baselineAdvice };
  const result = judge({ ...request, deployed: lock });
  const unknown = isAgainstRevision ? describeUnknown({ ...result, host }) : [];
  return [...unknown, ...(result.refused ? [] : staleFindings(result)), ...sharedLock(now, result)];
}
