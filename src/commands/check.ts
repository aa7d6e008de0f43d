import type { Application } from '../apps/application.ts';
import { fileBaseline, LOCK_FILE } from '../apps/baselines.ts';
import { HOSTS } from '../apps/hosts.ts';
import { groupPaths, ownFile, specOfPaths, type NamedPaths } from '../apps/paths.ts';
import { review } from '../apps/review.ts';
import { revisionBaseline, withCheckout, type Checkout } from '../apps/revision.ts';
import { CONFIG_FILE } from '../config/settings.ts';
import { describeError, type CannotRun } from '../errors.ts';
import { SEVERITIES } from '../pipeline/findings.ts';
import type { Verdict } from '../report/verdict.ts';
import type { ReviewOptions } from './options.ts';
import { EXIT, printVerdict, tell, type ExitStatus } from './output.ts';
import { destinationOf, inputPaths, loadSettings } from './setup.ts';

/** Each folder is an application, with its own config and lock, as under Argo CD. So are all the files together. */
export async function reviewPaths(given: readonly string[], options: ReviewOptions): Promise<Verdict> {
  const [paths, flags] = [inputPaths(given), options.buildFlag ?? []];
  const { namespace, neighbors, baseline: shared } = await destinationOf(options);
  const open = async (named: NamedPaths, checkout?: Checkout): Promise<Application> => {
    const settings = await loadSettings(
      { ...options, config: options.config ?? ownFile(named, CONFIG_FILE) },
      namespace,
    );
    const lock = ownFile(named, LOCK_FILE);
    const locked = lock === undefined ? undefined : fileBaseline(lock);
    const baseline = shared ?? (checkout ? revisionBaseline(checkout, named, flags) : locked);
    const { name, isFolder: mayBeEmpty } = named;
    return { name, spec: specOfPaths(named, flags), host: HOSTS.pipe, settings, baseline, neighbors, mayBeEmpty };
  };
  const run = (checkout?: Checkout): Promise<Verdict> =>
    review(groupPaths(paths).map((named) => ({ name: named.name, open: () => open(named, checkout) })));
  const verdict = await (options.baselineRef === undefined ? run() : withCheckout(options.baselineRef, paths, run));
  if (verdict.results.length > 0) return verdict;
  // With nothing checked there is no report, only the causes.
  const causes = [...new Map(verdict.unchecked.map(({ error }) => [error.message, error])).values()];
  const last = causes.pop() as CannotRun;
  for (const error of causes) tell(describeError(error));
  throw last;
}

/** A refusal is the surer news, so it outranks an application that could not be checked. */
export function statusOf({ results, refused }: Verdict): ExitStatus {
  if (results.some((each) => each.refused)) return EXIT.refused;
  return refused ? EXIT.cannotRun : EXIT.passed;
}

export async function check(paths: string[], options: ReviewOptions & { failOn?: string[] }): Promise<ExitStatus> {
  const { failOn = [] } = options;
  const verdict = await reviewPaths(paths, options);
  const mildest = SEVERITIES.findLastIndex((severity) => failOn.includes(severity));
  const fails = verdict.findings.some(
    ({ rule, severity }) => SEVERITIES.indexOf(severity) <= mildest || failOn.includes(rule),
  );
  await printVerdict({ ...verdict, refused: verdict.refused || fails }, options, process.stdout);
  return statusOf(verdict) || (fails ? EXIT.refused : EXIT.passed);
}
