// The one application of a repository that `lock --app` works on.
import { join, posix } from 'node:path';
import { withBaseline } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import type { ServerCheck } from '../apps/server-check.ts';
import { CannotRun, resultOrFailure, reworded } from '../errors.ts';
import { relativePath } from '../files.ts';
import type { Request } from '../pipeline/analyse.ts';
import { OWN_LOCK, SHARED_LOCK_COST } from '../repository/locks.ts';
import type { Member } from '../repository/member.ts';
import { findMember, type Located, type Site } from '../repository/survey.ts';
import { some } from '../rules/phrases.ts';
import type { DiscoveryOptions, PipelineOptions } from './options.ts';
import { tell } from './output.ts';
import { siteOf, startOf } from './repository.ts';
import { connect, destinationOf } from './setup.ts';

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

function checkConfig({ work }: Site, { lockReading, configFile }: Member, { config = '' }: PipelineOptions): void {
  if (lockReading === 'none' || !configFile || configFile === work.tree.files.get(work.pathOf(config) ?? '')) return;
  throw new CannotRun(
    `--config would take the place of ${configFile.name}, which Argo CD's sidecar reads. If it is the operator's config, add "argocd: {}" to it, and both count`,
  );
}

function objectionTo({ found, lockSharers }: Member): string | undefined {
  if (lockSharers.length === 0) return undefined;
  return `${found.name} has the same lock as ${some(lockSharers, String)}. ${SHARED_LOCK_COST} ${OWN_LOCK} If they render alike, and all have rolled out as far as this one, name the shared file with --lock`;
}

/** Another cluster's rollouts would let step 2 come too early. Nothing but their names ties a context to a cluster. */
function checkContext(context: string, app: string, { cluster, others }: Located): void {
  const isContext = (name: string): boolean => posix.basename(name) === context;
  if (others.length === 0 || isContext(cluster)) return;
  const told = `${app} goes to ${cluster}, and --live reads the context ${context}`;
  if (others.some(isContext)) throw new CannotRun(`${told}. Name its context with --context`);
  tell(`${told}. If that is another cluster, restore the lock and name the right one with --context`);
}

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
  if (site.standsAlone) checkConfig(site, member, options);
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
