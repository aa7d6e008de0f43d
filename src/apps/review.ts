import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { groupBy } from '../collections.ts';
import { CannotRun, describeError } from '../errors.ts';
import { isDeclaration } from '../kubernetes/declarations.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { applyConfig, withFindings, type Result } from '../pipeline/findings.ts';
import type { Rendering } from '../render/renderers.ts';
import { verdictOf, type Checked, type SourceFinder, type Unchecked, type Verdict } from '../report/verdict.ts';
import type { Settings } from '../rules/context.ts';
import { finding, type Finding, type Severity } from '../rules/rule.ts';
import { load, requestFor, type Application } from './application.ts';
import { blame, cluesBetween, type Touched } from './blame.ts';
import type { ServerCheck } from './server-check.ts';
import { sourceFinder } from './source-files.ts';
import { judgeTogether } from './together.ts';

/** An application whose config has yet to be read, which can fail too. */
export interface Candidate {
  name: string;
  /** Those that have the same are each other's neighbours. */
  cluster?: string;
  open: () => Promise<Application & Partial<Change>>;
}

/** What a change under review does to an application. */
export interface Change {
  earlier: () => Promise<readonly KubeObject[]>;
  touched: () => Promise<Touched[]>;
}

export function notRendered(error: unknown, undone: string, severity: Severity = 'error'): Finding {
  if (!(error instanceof CannotRun)) throw error;
  return finding('not-rendered', severity, {}, `It was not ${undone}: ${describeError(error)}`);
}

export function notFollowed(objects: readonly KubeObject[]): Finding[] {
  const remedy = 'Run "syncguard check --recursive" in the repository.';
  return objects
    .filter(isDeclaration)
    .map((object) => finding('not-rendered', 'note', { object }, 'What it deploys was not checked.', remedy));
}

async function withSourceFiles(result: Result, rendering: Rendering, change: Partial<Change>): Promise<Checked> {
  const [findOwn, touched] = await Promise.all([
    sourceFinder(rendering, result.settings.namespace),
    change.touched?.(),
  ]);
  const findSource: SourceFinder = (each) => {
    const { object, path = [] } = each;
    const clues = object ? cluesBetween(result.baseline?.deployed(object), object, path) : [];
    const own = findOwn(each);
    return blame(object ? (touched ?? []) : [], clues, own) ?? own;
  };
  return { ...result, findSource };
}

/** Checks the applications. One that fails at any stage hides no other. `isKept` picks the old findings to show still. */
export async function review(
  candidates: readonly Candidate[],
  isKept: (old: Finding) => boolean,
  askServer?: ServerCheck,
): Promise<Verdict> {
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
    const unfollowed = notFollowed(application.request.objects);
    try {
      const request = await requestFor(application, rendering);
      return { subject: { request, doubts: unfollowed, earlier: await application.earlier?.() } };
    } catch (error) {
      // Where the config lets that pass, what needs no baseline is still checked.
      const doubts = applyConfig([notRendered(error, 'compared with what is deployed')], application.settings);
      if (doubts[0]?.severity === 'error') throw error;
      return { subject: { request: application.request, doubts: [...doubts, ...unfollowed] } };
    }
  });
  const judged = [...groupBy(loaded, ({ cluster }) => cluster).values()].flatMap((group) => {
    const results = judgeTogether(
      group.map(({ subject }) => subject),
      isKept,
    );
    return group.map((each, index) => ({ ...each, result: results[index] as Result | CannotRun }));
  });
  const done = await stage(judged, async ({ result, rendering, ...change }) => {
    if (result instanceof CannotRun) throw result;
    if (result.objects.length === 0)
      return {
        checked: withFindings(result, [finding('not-compared', 'note', {}, 'The application holds no objects.')]),
      };
    const mayNameObjects = askServer !== undefined || result.findings.some(({ object }) => object);
    return {
      checked: mayNameObjects ? await withSourceFiles(result, rendering, result.baseline ? change : {}) : result,
    };
  });
  const results = done.map(({ checked }) => checked);
  return verdictOf((await askServer?.(results, { isPartial: unchecked.length > 0 })) ?? results, unchecked);
}
