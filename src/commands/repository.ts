import { homedir } from 'node:os';
import { join } from 'node:path';
import { WorkTree } from '../apps/work-tree.ts';
import type { Config } from '../config/schema.ts';
import { CONFIG_FILE } from '../config/settings.ts';
import { parseConfig } from '../config/validate.ts';
import { CannotRun } from '../errors.ts';
import { inFolder } from '../render/tree.ts';
import type { Verdict } from '../report/verdict.ts';
import type { Identity } from '../repository/repository.ts';
import { survey, type Site } from '../repository/survey.ts';
import { Workshop } from '../repository/workshop.ts';
import { RULE_IDS } from '../rules/catalogue.ts';
import { configurationOf, type Configuration } from './configuration.ts';
import { RENDER_TIMEOUT_SECONDS, type DiscoveryOptions, type ReviewOptions } from './options.ts';
import { destinationOf } from './setup.ts';

function showProgress(done: number, all: number): void {
  process.stderr.write(`\r\u001b[K${done < all ? `rendered ${done} of ${all} so far` : ''}`);
}

export async function identityOf(work: WorkTree, baselineRef?: string): Promise<Identity> {
  const [remotes, branches] = await Promise.all([work.remotes(), work.mainBranches()]);
  // A pull request's work tree stands for the branch that it is to go into.
  const base = [baselineRef?.replace(/^(refs\/remotes\/)?origin\//, ''), process.env.GITHUB_BASE_REF];
  return { remotes, branches: [...branches, ...base.flatMap((each) => each || [])] };
}

/** The one folder that discovery starts from. */
export function startOf(paths: readonly string[]): string {
  if (paths.length > 1) throw new CannotRun('--recursive and --app take one folder, or none for this one');
  return paths[0] ?? '.';
}

export function workshopOf(options: DiscoveryOptions): Workshop {
  return new Workshop({
    folder: options.charts ?? join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'syncguard/charts'),
    isOffline: options.offline ?? false,
    timeoutSeconds: options.renderTimeout ?? RENDER_TIMEOUT_SECONDS,
    buildFlags: options.buildFlag ?? [],
    onProgress: process.stderr.isTTY ? showProgress : undefined,
  });
}

export async function siteOf(
  start: string,
  options: ReviewOptions,
  namespace: string,
): Promise<Site & Pick<Configuration, 'standsAlone'>> {
  const work = await WorkTree.around(start);
  const folder = work.pathOf(start) ?? '';
  const paths = [folder, work.pathOf('.') ?? '', ''].map((each) => inFolder(each, CONFIG_FILE));
  const path = paths.find((each) => work.tree.files.has(each)) ?? CONFIG_FILE;
  const file = work.tree.files.get(path);
  const usual = { path: join(work.top, path), read: (): Config => (file ? parseConfig(file.source()) : {}) };
  const { repository: config, settingsFor, readsLock, standsAlone } = await configurationOf(options, namespace, usual);
  const [identity, workshop] = [await identityOf(work, options.baselineRef), workshopOf(options)];
  return { work, identity, folder, config, namespace, workshop, settingsFor, readsLock, standsAlone };
}

export async function reviewRepository(paths: readonly string[], options: ReviewOptions): Promise<Verdict> {
  const { failOn = [], baselineRef: revision, cluster, app } = options;
  const { namespace, neighbors, baseline, askServer } = await destinationOf(options);
  return survey(await siteOf(startOf(paths), options, namespace), {
    ...{ revision, baseline, neighbors, askServer, cluster, app },
    isForOneCluster: baseline !== undefined && !options.firstInstall,
    // A rule that is failed on by name is meant to hold for all that is there.
    isThorough: RULE_IDS.some((id) => failOn.includes(id)),
    isKept: ({ rule }) => failOn.includes(rule),
  });
}
