import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { CannotRun, describeError } from '../errors.ts';
import type { Request } from '../pipeline/analyse.ts';
import { applyConfig, judge, withFindings, type Result } from '../pipeline/findings.ts';
import type { Rendering } from '../render/renderers.ts';
import { verdictOf, type Checked, type Unchecked, type Verdict } from '../report/verdict.ts';
import type { Settings } from '../rules/context.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { neighborhoodOf, withMovedObjects } from './across.ts';
import { load, requestFor, type Application } from './application.ts';
import { sourceFinder } from './source-files.ts';

/** An application whose config has yet to be read, which can fail too. */
export interface Candidate {
  name: string;
  open: () => Promise<Application>;
}

function notRendered(error: unknown, undone: string): Finding {
  if (!(error instanceof CannotRun)) throw error;
  return finding('not-rendered', 'error', {}, `It was not ${undone}: ${describeError(error)}`);
}

async function withSourceFiles(result: Result, rendering: Rendering): Promise<Checked> {
  if (result.objects.length === 0)
    return withFindings(result, [finding('not-compared', 'note', {}, 'The application holds no objects.')]);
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
      const { name, settings } = item;
      const findings = [notRendered(outcome.reason, 'checked')];
      const error = outcome.reason as CannotRun;
      unchecked.push({ name, error, findings: settings ? applyConfig(findings, settings) : findings });
      return [];
    });
  };
  const applications = await stage(candidates, ({ open }) => open());
  const built = await stage(applications, (application) => load({ ...application, baseline: undefined }));
  const loaded = await stage(built, async ({ rendering, ...application }) => {
    try {
      return { request: await requestFor(application, rendering), doubts: [] };
    } catch (error) {
      // Where the config lets that pass, what needs no baseline is still checked.
      const doubts = applyConfig([notRendered(error, 'compared with what is deployed')], application.settings);
      if (doubts[0]?.severity === 'error') throw error;
      return { doubts };
    }
  });
  const requests = withMovedObjects(loaded.map(({ request }) => request));
  const alone = await stage(loaded, ({ request, doubts }, index) => {
    const own = withFindings(judge(request), doubts);
    const isSettled = own.refused || requests[index] === request;
    return { result: isSettled ? own : withFindings(judge(requests[index] as Request), doubts) };
  });
  const judgeAgain = neighborhoodOf(alone.map(({ result }) => result));
  const done = await stage(alone, async (each) => ({
    checked: await withSourceFiles(judgeAgain(each.result), each.rendering),
  }));
  const results = done.map(({ checked }) => checked);
  return verdictOf(results, unchecked);
}
