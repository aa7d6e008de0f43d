import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { CannotRun, describeError } from '../errors.ts';
import type { Request } from '../pipeline/analyse.ts';
import { applyConfig, judge, withFindings, type Result } from '../pipeline/findings.ts';
import type { Rendering } from '../render/renderers.ts';
import { verdictOf, type Checked, type Unchecked, type Verdict } from '../report/verdict.ts';
import type { Settings } from '../rules/context.ts';
import { finding } from '../rules/rule.ts';
import { besideOthers, withMovedObjects } from './across.ts';
import { load, type Application } from './application.ts';
import { sourceFinder } from './source-files.ts';

/** An application whose config has yet to be read, which can fail too. */
export interface Candidate {
  name: string;
  open: () => Promise<Application>;
}

async function complete(result: Result, rendering: Rendering): Promise<Checked> {
  if (result.objects.length === 0)
    return withFindings(result, [finding('not-compared', 'note', {}, `${result.request.name} holds no objects.`)]);
  if (!result.findings.some(({ object }) => object)) return result;
  return { ...result, findSource: await sourceFinder(rendering, result.settings.namespace) };
}

/** Checks applications that go to one cluster. One that fails at any stage hides no other. */
export async function review(candidates: readonly Candidate[]): Promise<Verdict> {
  const limit = pLimit(availableParallelism());
  const unchecked: Unchecked[] = [];
  const stage = async <Item extends { name: string; settings?: Settings }, Next>(
    items: readonly Item[],
    work: (item: Item, index: number) => Next | Promise<Next>,
  ): Promise<(Item & Next)[]> => {
    const outcomes = await Promise.allSettled(items.map((item, index) => limit(work, item, index)));
    return outcomes.flatMap((outcome, index) => {
      const item = items[index] as Item;
      if (outcome.status === 'fulfilled') return [{ ...item, ...outcome.value }];
      const error: unknown = outcome.reason;
      if (!(error instanceof CannotRun)) throw error;
      const findings = [finding('not-rendered', 'error', {}, `It was not checked: ${describeError(error)}`)];
      unchecked.push({
        name: item.name,
        error,
        findings: item.settings ? applyConfig(findings, item.settings) : findings,
      });
      return [];
    });
  };
  const applications = await stage(candidates, ({ open }) => open());
  const loaded = await stage(applications, (application) => load(application));
  const requests = withMovedObjects(loaded.map(({ request }) => request));
  const alone = await stage(loaded, (_, index) => ({ result: judge(requests[index] as Request) }));
  const judgeAgain = besideOthers(alone.map(({ result }) => result));
  const done = await stage(alone, async (each) => ({
    checked: await complete(judgeAgain(each.result), each.rendering),
  }));
  const results = done.map(({ checked }) => checked);
  return verdictOf(results, unchecked);
}
