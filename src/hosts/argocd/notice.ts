import { shortHash } from '../../kubernetes/labels.ts';
import type { Mapping } from '../../manifests/value.ts';
import type { Result } from '../../pipeline/findings.ts';
import { count } from '../../report/plain.ts';
import { isCarriedOut } from '../../rules/rule.ts';
import { listFindings } from '../brief.ts';

/**
 * Argo CD has no channel for warnings. But it lists an object that it is told to skip among the Application's
 * resources, and never applies, prunes or waits for it. So the name of such a ConfigMap says what is to be done.
 */
export function noticeOf({ findings, decisions, objects, settings }: Result): Mapping[] {
  const warnings = findings.filter(({ severity }) => severity === 'warning');
  if (warnings.length === 0) return [];
  const isDue =
    !settings.isAudit &&
    decisions.some((each) => isCarriedOut(each) && (each.type === 'waiting' || each.type === 'selector-held-back'));
  const headline = isDue
    ? 'step-2-due-hard-refresh-after-rollout'
    : `${settings.isAudit ? 'audit-' : ''}${count(warnings.length, 'warning').replace(' ', '-')}`;
  // Each source of an Application has its own.
  const source = shortHash(objects.map(({ id }) => id).join()).slice(0, 4);
  const metadata = {
    name: `syncguard-${headline}-${source}`,
    namespace: objects.find(({ namespace }) => namespace !== '')?.namespace,
    annotations: { 'argocd.argoproj.io/hook': 'Skip' },
  };
  return [{ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { warnings: listFindings(warnings) } }];
}
