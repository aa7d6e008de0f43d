import type { ServerCheck } from '../apps/server-check.ts';
import { DryRun } from '../cluster/dry-run.ts';
import type { Resources } from '../cluster/resources.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { leavesOf } from '../manifests/value.ts';
import { withFindings } from '../pipeline/findings.ts';
import { hiderOf } from '../repository/secrets.ts';
import type { Answer } from '../rules/validity/answer.ts';
import { syncOf } from '../rules/validity/same-sync.ts';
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
    const sync = syncOf(answers.flat(), others, isPartial);
    const deployed = results.flatMap(({ baseline }) => baseline?.snapshot.objects ?? []);
    const secrets = [...sync.objects, ...deployed].filter(({ type, encrypted }) => type === 'Secret' && !encrypted);
    let hider: ((text: string) => string) | undefined;
    const hide = (text: string): string => (hider ??= hiderOf(secrets.flatMap(valuesOf)))(text);
    return results.map((result, index) => ({
      ...result,
      ...withFindings(result, describeAnswers(answers[index] ?? [], result, sync, hide)),
    }));
  };
}
