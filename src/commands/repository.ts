import { homedir } from 'node:os';
import { join } from 'node:path';
import { withBaseline } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import type { ServerCheck } from '../apps/server-check.ts';
import { WorkTree } from '../apps/work-tree.ts';
import type { Config, RepositoryConfig } from '../config/schema.ts';
import { CONFIG_FILE } from '../config/settings.ts';
import { parseConfig } from '../config/validate.ts';
import { CannotRun, reworded } from '../errors.ts';
import { relativePath } from '../files.ts';
import { modeOfDeclared, type SidecarOptions } from '../hosts/argocd/operator.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { namesNamespace } from '../kubernetes/objects.ts';
import type { Request } from '../pipeline/analyse.ts';
import { inFolder } from '../render/tree.ts';
import type { Verdict } from '../report/verdict.ts';
import type { Identity } from '../repository/repository.ts';
import { findMember, survey, type Site } from '../repository/survey.ts';
import type { Found } from '../repository/walk.ts';
import { Workshop } from '../repository/workshop.ts';
import { RULE_IDS } from '../rules/catalogue.ts';
import type { Settings } from '../rules/context.ts';
import { RENDER_TIMEOUT_SECONDS, type DiscoveryOptions, type PipelineOptions, type ReviewOptions } from './options.ts';
import { configsOf, destinationOf, settingsFrom } from './setup.ts';

function showProgress(done: number, all: number): void {
  process.stderr.write(`\r\u001b[K${done < all ? `rendered ${done} of ${all} so far` : ''}`);
}

export function repositoryConfigOf(layers: readonly Config[]): RepositoryConfig {
  return layers.findLast(({ repository }) => repository)?.repository ?? {};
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
): Promise<Site & { sidecar?: SidecarOptions }> {
  const work = await WorkTree.around(start);
  const folder = work.pathOf(start) ?? '';
  const file = [folder, work.pathOf('.') ?? '', '']
    .map((each) => work.tree.files.get(inFolder(each, CONFIG_FILE)))
    .find(Boolean);
  const { layers, sidecar } =
    options.config === undefined ? { layers: [file ? parseConfig(file.source()) : {}] } : await configsOf(options);
  const config = repositoryConfigOf(layers);
  const settingsOf = await settingsFrom(options, namespace);
  // Tables that are built from the settings are then built once.
  const usual = settingsOf(namespace, ...layers);
  const [identity, workshop] = [await identityOf(work, options.baselineRef), workshopOf(options)];
  return {
    ...{ work, identity, folder, config, namespace, workshop, sidecar },
    settingsFor(own, file, added) {
      if (file || added)
        return settingsOf(own, ...(options.config === undefined && file ? [file] : layers), added ?? {});
      return { ...usual, namespace: own };
    },
  };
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

/** In the mode that the operator has chosen for this Application, if any. */
function inChosenMode(
  settings: Settings,
  found: Found,
  sidecar: SidecarOptions | undefined,
  fallback: string,
): Settings {
  const { declaration, parent } = found;
  if (!sidecar || declaration?.type !== DECLARATIONS.application) return settings;
  const written = parent?.declaration?.type === DECLARATIONS.applicationSet ? parent.declaration : declaration;
  const isPlaced = namesNamespace(written) || written.namespace !== fallback;
  const mode = modeOfDeclared(declaration, isPlaced ? written.namespace : undefined, sidecar);
  return mode ? { ...settings, isAudit: mode === 'audit' } : settings;
}

/** The application that `--app` names, where its lock belongs, and what takes Secrets' values out of a text. */
export async function loadApplication(
  paths: readonly string[],
  options: PipelineOptions & DiscoveryOptions,
): Promise<{ request: Request; lock?: string; hide: (text: string) => string; askServer?: ServerCheck }> {
  const { namespace, neighbors, baseline, askServer } = await destinationOf(options);
  const site = await siteOf(startOf(paths), options, namespace);
  const { member, hide } = await findMember(site, options);
  const request = await member.request().catch((error: unknown) => {
    throw reworded(error, hide);
  });
  const { gaps = [] } = member.found.planned ?? {};
  if (gaps[0] !== undefined) throw new CannotRun(`${request.name} cannot be rendered in full: ${gaps[0]}`);
  const path = member.lockPath;
  const { appliedBy, sync, mayMissHooks } = request.host;
  const host = { ...HOSTS.pipe, appliedBy, sync, mayMissHooks };
  const settings = inChosenMode(request.settings, member.found, site.sidecar, namespace);
  return {
    request: { ...(await withBaseline({ ...request, settings, neighbors }, baseline)), host },
    lock: path === undefined ? undefined : relativePath(process.cwd(), join(site.work.top, path)),
    hide,
    askServer,
  };
}
