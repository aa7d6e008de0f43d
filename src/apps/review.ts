import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { CannotRun, describeError } from '../errors.ts';
import type { Request } from '../pipeline/analyse.ts';
import { applyConfig, withFindings, type Result } from '../pipeline/findings.ts';
import type { Rendering } from '../render/renderers.ts';
import { verdictOf, type Checked, type Unchecked, type Verdict } from '../report/verdict.ts';
import { finding } from '../rules/rule.ts';
import { judgeSideBySide } from './across.ts';
import { load, type Application } from './application.ts';
import { sourceFinder } from './source-files.ts';

/** An application whose config has yet to be read, which can fail too. */
export interface Candidate {
  name: string;
  open: () => Promise<Application>;
}

async function tryLoading({ name, open }: Candidate): Promise<{ rendering: Rendering; request: Request } | Unchecked> {
  let application: Application | undefined;
  try {
    return await load((application = await open()));
  } catch (error) {
    if (!(error instanceof CannotRun)) throw error;
    const findings = [finding('not-rendered', 'error', {}, `It was not checked: ${describeError(error)}`)];
    return { name, error, findings: application ? applyConfig(findings, application.settings) : findings };
  }
}

async function complete(result: Result, rendering: Rendering): Promise<Checked> {
  if (result.objects.length === 0)
    return withFindings(result, [finding('not-compared', 'note', {}, `${result.request.name} holds no objects.`)]);
  if (!result.findings.some(({ object }) => object)) return result;
  return { ...result, findSource: await sourceFinder(rendering, result.settings.namespace) };
}

/** Checks applications that go to one cluster. One that fails hides no other. */
export async function review(candidates: readonly Candidate[]): Promise<Verdict> {
  const limit = pLimit(availableParallelism());
  const tried = await Promise.all(candidates.map((each) => limit(tryLoading, each)));
  const loaded = tried.filter((each) => 'request' in each);
  const results = judgeSideBySide(loaded.map(({ request }) => request));
  const checked = await Promise.all(
    loaded.map(({ rendering }, index) => limit(complete, results[index] as Result, rendering)),
  );
  return verdictOf(
    checked,
    tried.filter((each) => 'error' in each),
  );
}
