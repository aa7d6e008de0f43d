import { homedir } from 'node:os';
import { join, posix } from 'node:path';
import { withBaseline } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import type { ServerCheck } from '../apps/server-check.ts';
import { WorkTree } from '../apps/work-tree.ts';
import type { Config } from '../config/schema.ts';
import { CONFIG_FILE } from '../config/settings.ts';
import { parseConfig } from '../config/validate.ts';
import { CannotRun, resultOrFailure, reworded } from '../errors.ts';
import { relativePath } from '../files.ts';
import type { Request } from '../pipeline/analyse.ts';
import { inFolder, type TreeFile } from '../render/tree.ts';
import type { Verdict } from '../report/verdict.ts';
import { OWN_LOCK, SHARED_LOCK_COST } from '../repository/locks.ts';
import type { Member } from '../repository/member.ts';
import type { Identity } from '../repository/repository.ts';
import { findMember, survey, type Located, type Site } from '../repository/survey.ts';
import { Workshop } from '../repository/workshop.ts';
import { RULE_IDS } from '../rules/catalogue.ts';
import { some } from '../rules/phrases.ts';
import { configurationOf, type Configuration } from './configuration.ts';
import { RENDER_TIMEOUT_SECONDS, type DiscoveryOptions, type PipelineOptions, type ReviewOptions } from './options.ts';
import { tell } from './output.ts';
import { connect, destinationOf } from './setup.ts';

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
function startOf(paths: readonly string[]): string {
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

async function siteOf(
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

interface Loaded {
  request: Request;
  /** Where its lock belongs. */
  lock?: string;
  /** Why that is no place to write it. */
  objection?: string;
  /** Takes Secrets' values out of a text. */
  hide: (text: string) => string;
  askServer?: ServerCheck;
}

const namedConfig = ({ work }: Site, { config = '' }: PipelineOptions): TreeFile | undefined =>
  work.tree.files.get(work.pathOf(config) ?? '');

function objectionTo({ found, lockSharers }: Member): string | undefined {
  if (lockSharers.length === 0) return undefined;
  return `${found.name} reads the same lock as ${some(lockSharers, String)}. ${SHARED_LOCK_COST} ${OWN_LOCK} If they render alike, and all have rolled out as far as this one, name the shared file with --lock`;
}

/** Another cluster's rollouts would let step 2 come too early. Nothing but their names ties a context to a cluster. */
function checkContext(context: string, app: string, { cluster, others }: Located): void {
  const isContext = (name: string): boolean => posix.basename(name) === context;
  if (others.length === 0 || isContext(cluster)) return;
  const told = `${app} goes to ${cluster}, and --live reads the context ${context}`;
  if (others.some(isContext)) throw new CannotRun(`${told}. Name its context with --context`);
  tell(`${told}. If that is another cluster, restore the lock and name the right one with --context`);
}

/** The application that `--app` names. */
export async function loadApplication(
  paths: readonly string[],
  options: PipelineOptions & DiscoveryOptions,
): Promise<Loaded> {
  const live = options.live ? await connect(options) : undefined;
  const { namespace, neighbors, baseline, askServer } = await destinationOf(options, live);
  const site = await siteOf(startOf(paths), options, namespace);
  const near = await findMember(site, options);
  // In an application's own folder, what declares it and says where it goes is out of sight.
  const isInside = paths.length === 0 && site.folder !== '' && !near.member.found.declaration;
  const far = isInside ? await resultOrFailure(() => findMember({ ...site, folder: '' }, options)) : undefined;
  const isSame =
    far && !(far instanceof CannotRun) && far.member.found.planned?.folder === near.member.found.planned?.folder;
  const { member, hide, ...clusters } = isSame ? far : near;
  if (
    site.standsAlone &&
    member.lockReading !== 'none' &&
    member.configFile &&
    member.configFile !== namedConfig(site, options)
  )
    throw new CannotRun(
      `--config would take the place of ${member.configFile.name}, which Argo CD's sidecar reads. If it is the operator's config, add "argocd: {}" to it, and both count`,
    );
  const request = await member.request().catch((error: unknown) => {
    throw reworded(error, hide);
  });
  const { gaps = [] } = member.found.planned ?? {};
  if (gaps[0] !== undefined) throw new CannotRun(`${request.name} cannot be rendered in full: ${gaps[0]}`);
  const path = member.lockPath;
  const { appliedBy, sync, mayMissHooks } = request.host;
  const host = { ...HOSTS.pipe, appliedBy, sync, mayMissHooks };
  if (live && options.context === undefined) checkContext(live.client.context, request.name, clusters);
  return {
    request: { ...(await withBaseline({ ...request, neighbors }, baseline)), host },
    lock: path === undefined ? undefined : relativePath(process.cwd(), join(site.work.top, path)),
    objection: objectionTo(member),
    hide,
    askServer,
  };
}
