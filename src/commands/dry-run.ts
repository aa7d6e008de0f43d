import type { ServerCheck } from '../apps/server-check.ts';
import { DryRun } from '../cluster/dry-run.ts';
import type { Resources } from '../cluster/resources.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { leavesOf } from '../manifests/value.ts';
import { withFindings } from '../pipeline/findings.ts';
import { hiderOf } from '../repository/secrets.ts';
import type { Answer } from '../rules/validity/answer.ts';
import { describeAnswers } from '../rules/validity/server-answers.ts';
import type { PipelineOptions } from './options.ts';

/** One application's dry run may take as long as this many requests that time out. */
const TIME_IN_REQUESTS = 10;

function valuesOf({ body }: KubeObject): string[] {
  const texts = (key: string): string[] => leavesOf(body[key]).map(([, text]) => text);
  return [...texts('stringData'), ...texts('data').flatMap((text) => [text, Buffer.from(text, 'base64').toString()])];
}

export function serverCheck(
  cluster: Resources,
  { readSecrets = false, requestTimeout = 30 }: PipelineOptions,
): ServerCheck {
  const dryRun = new DryRun(cluster, { readSecrets, seconds: requestTimeout * TIME_IN_REQUESTS });
  return async (results, { objects: others = [], isPartial = false } = {}) => {
    const answers: Answer[][] = [];
    for (const { inventory, host } of results) answers.push(await dryRun.ask(inventory.objects, host));
    const applied = answers.flat().filter(({ outcome }) => outcome !== 'skipped');
    const objects = [...applied.map(({ object }) => object), ...others];
    const changed = new Set(applied.filter(isChange).map(({ object }) => object));
    const deployed = results.flatMap(({ baseline }) => baseline?.snapshot.objects ?? []);
    const secrets = [...objects, ...deployed].filter(({ type, encrypted }) => type === 'Secret' && !encrypted);
    let hider: ((text: string) => string) | undefined;
    const hide = (text: string): string => (hider ??= hiderOf(secrets.flatMap(valuesOf)))(text);
    const sync = { objects, isPartial, changes: (object: KubeObject) => changed.has(object) };
    return results.map((result, index) => ({
      ...result,
      ...withFindings(result, describeAnswers(answers[index] ?? [], result, sync, hide)),
    }));
  };
}

/** What lacks its namespace or its kind is new. */
function isChange(answer: Answer): boolean {
  if (answer.outcome === 'refused') return ['no-kind', 'no-namespace'].includes(answer.refusal.cause);
  return answer.outcome === 'recreated' || (answer.outcome === 'accepted' && answer.isChange);
}
