import { unique } from '../collections.ts';
import type { Finding } from '../rules/rule.ts';
import { lockKey, printEntry, type Lock } from './format.ts';
import type { LockResult } from './update.ts';

export function staleEntries(existing: Lock, { result, lock }: LockResult, name: string): Finding[] {
  const objects = new Map(result.after.objects.map((object) => [lockKey(object), object]));
  return unique([...lock.keys(), ...existing.keys()])
    .filter((key) => printEntry(lock.get(key)) !== printEntry(existing.get(key)))
    .map((key): Finding => {
      const message = !lock.has(key)
        ? `${name} holds ${key}, which is gone from the input.`
        : existing.has(key)
          ? `Its entry in ${name} is out of date.`
          : `It is not in ${name}.`;
      return {
        rule: 'stale-lock',
        severity: 'error',
        object: objects.get(key),
        message,
        remedy: 'Run "syncguard lock" on these manifests, and commit the result.',
      };
    });
}
