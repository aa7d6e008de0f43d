import { fstatSync } from 'node:fs';
import { fileBaseline, LOCK_FILE } from '../apps/baselines.ts';
import { HOSTS } from '../apps/hosts.ts';
import { forEachLock, groupPaths, ownFile, specOfPaths, type NamedPaths } from '../apps/paths.ts';
import { review, type Candidate } from '../apps/review.ts';
import { changeSince, withCheckout, type Checkout } from '../apps/revision.ts';
import { CONFIG_FILE } from '../config/settings.ts';
import { CannotRun, describeError } from '../errors.ts';
import type { Verdict } from '../report/verdict.ts';
import { configurationOf, usualAt } from './configuration.ts';
import type { ReviewOptions } from './options.ts';
import { EXIT, printVerdict, tell, type ExitStatus } from './output.ts';
import { destinationOf, inputPaths } from './setup.ts';
import { meetsThreshold } from './threshold.ts';

/** Each folder is an application, with its own config and lock, as under Argo CD. So are all the files together. */
async function reviewPaths(given: readonly string[], options: ReviewOptions): Promise<Verdict> {
  const [paths, flags] = [inputPaths(given), options.buildFlag ?? []];
  const { namespace, neighbors, baseline: shared, askServer } = await destinationOf(options);
  const hosts = options.config === undefined ? undefined : await configurationOf(options, namespace);
  if (hosts?.choosesModes)
    tell(`the lists audit and enforce in ${options.config} were not applied, since that takes --recursive or --app`);
  const candidateOf = (named: NamedPaths, checkout?: Checkout): Candidate => {
    const cluster = named.lock === LOCK_FILE ? undefined : named.lock;
    const name = cluster ? `${named.name} (${cluster})` : named.name;
    const open: Candidate['open'] = async () => {
      const own = ownFile(named, CONFIG_FILE);
      const config = options.config ?? own;
      const configuration = await configurationOf({ ...options, config }, namespace, usualAt(own ?? CONFIG_FILE));
      const settings = configuration.settingsFor(namespace);
      const lock = ownFile(named, named.lock);
      const baseline = shared ?? (lock === undefined ? undefined : fileBaseline(lock));
      const spec = specOfPaths(named, flags);
      const change = checkout && changeSince(checkout, named, flags, settings);
      return { name, spec, host: HOSTS.pipe, settings, baseline, neighbors, mayBeEmpty: named.isFolder, ...change };
    };
    return { name, cluster, open };
  };
  const all = groupPaths(paths).flatMap((named) => (shared ? [named] : forEachLock(named)));
  const run = (checkout?: Checkout): Promise<Verdict> =>
    review(
      all.map((named) => candidateOf(named, checkout)),
      ({ severity, rule }) => severity === 'error' || (options.failOn?.includes(rule) ?? false),
      askServer,
    );
  const verdict = await (options.baselineRef === undefined ? run() : withCheckout(options.baselineRef, paths, run));
  if (verdict.results.length > 0) return verdict;
  // With nothing checked there is no report, only the causes.
  const causes = [...new Map(verdict.unchecked.map(({ error }) => [error.message, error])).values()];
  const last = causes.pop() as CannotRun;
  for (const error of causes) tell(describeError(error));
  throw last;
}

function isPipedIn(): boolean {
  const stdin = fstatSync(0);
  return stdin.isFIFO() || stdin.isFile();
}

export async function reviewInput(paths: readonly string[], options: ReviewOptions): Promise<Verdict> {
  const { recursive, app, cluster, charts, offline, renderTimeout } = options;
  // Stdin is at no revision, so unless something is piped in, it is the repository that is meant.
  const isWhole = paths.length === 0 && options.baselineRef !== undefined && !isPipedIn();
  if (recursive || isWhole || app !== undefined)
    return (await import('./repository.ts')).reviewRepository(paths, options);
  if ((cluster ?? charts ?? offline ?? renderTimeout) !== undefined)
    throw new CannotRun('--cluster, --charts, --offline and --render-timeout go with --recursive');
  return reviewPaths(paths, options);
}

/** A refusal is the surer news, so it outranks an application that could not be checked. */
export function statusOf({ results, refused, survey }: Verdict): ExitStatus {
  if (results.some((each) => each.refused)) return EXIT.refused;
  if (!survey) return refused ? EXIT.cannotRun : EXIT.passed;
  // In a repository, a build that the change breaks is a fault of the change's.
  if (refused) return EXIT.refused;
  return results.length + survey.unchanged.length > 0 ? EXIT.passed : EXIT.cannotRun;
}

export async function check(paths: string[], options: ReviewOptions): Promise<ExitStatus> {
  const verdict = await reviewInput(paths, options);
  const fails = meetsThreshold(verdict, options.failOn);
  const status = verdict.survey && fails ? EXIT.refused : statusOf(verdict) || (fails ? EXIT.refused : EXIT.passed);
  await printVerdict({ ...verdict, refused: status !== EXIT.passed }, options, process.stdout);
  return status;
}
