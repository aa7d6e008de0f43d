// Of a failed hook, Argo CD shows the message of the Job's Failed condition, and nothing of its pod.
import type { Client } from '../../cluster/client.ts';
import type { Mapping } from '../../manifests/value.ts';

/** Not flags, so that an image of another version gets as far as saying that it is one. */
const [NAME, NAMESPACE] = ['SYNCGUARD_JOB_NAME', 'SYNCGUARD_JOB_NAMESPACE'];
const REASONS = { refused: 'SyncguardRefused', cannotRun: 'SyncguardCouldNotRun' };

/** What tells the container which Job it is of. */
export function ownJobEnv(name: string, namespace: string): Mapping[] {
  return [
    { name: NAME, value: name },
    { name: NAMESPACE, value: namespace },
  ];
}

export function ownJobRule(name: string): Mapping {
  return { apiGroups: ['batch'], resources: ['jobs/status'], resourceNames: [name], verbs: ['patch'] };
}

/** The Job controller ends a Job that has a FailureTarget condition, and copies its message into Failed. */
export async function failOwnJob(
  client: Client,
  env: NodeJS.ProcessEnv,
  outcome: keyof typeof REASONS,
  message: string,
): Promise<undefined> {
  const [name, namespace] = [env[NAME], env[NAMESPACE]];
  if (!name || !namespace) return;
  const now = new Date().toISOString();
  const condition = { type: 'FailureTarget', status: 'True', reason: REASONS[outcome], message };
  await client.request(
    'PATCH',
    `/apis/batch/v1/namespaces/${encodeURIComponent(namespace)}/jobs/${encodeURIComponent(name)}/status`,
    { status: { conditions: [{ ...condition, lastProbeTime: now, lastTransitionTime: now }] } },
    'application/strategic-merge-patch+json',
  );
}
