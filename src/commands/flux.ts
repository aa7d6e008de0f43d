import { load } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import { withServerCheck } from '../apps/server-check.ts';
import { WorkTree } from '../apps/work-tree.ts';
import { CannotRun } from '../errors.ts';
import { isFolder, realPath } from '../files.ts';
import { fluxArtifact } from '../hosts/flux/artifact.ts';
import { fluxOverlay } from '../hosts/flux/overlay.ts';
import { withReleases } from '../hosts/flux/releases.ts';
import { requireOwnSource, sourceUrls } from '../hosts/flux/source.ts';
import { withStaleness } from '../lock/entries.ts';
import { printManifests } from '../manifests/print.ts';
import { readSource } from '../manifests/sources.ts';
import { judge } from '../pipeline/findings.ts';
import { forceOf, readKustomization, type Kustomization } from '../render/flux/kustomization.ts';
import { listFolder, treeOf } from '../render/read-tree.ts';
import { Repository } from '../repository/repository.ts';
import { configurationOf } from './configuration.ts';
import type { ChartOptions, PipelineOptions } from './options.ts';
import { deliver, printAndPass, tell, type ExitStatus } from './output.ts';
import { deliverFolder } from './overlay.ts';
import { identityOf, workshopOf } from './repository.ts';
import { applicationOf } from './setup.ts';

interface FluxOptions extends PipelineOptions, ChartOptions {
  source: string;
  name?: string;
  output?: string;
  overlay?: string;
  check?: boolean;
  buildOnly?: boolean;
  strict: boolean;
}

/** What `--source` names, which from then on stands for the Kustomization's own source. */
async function repositoryOf(
  kustomization: Kustomization,
  options: FluxOptions,
  namespace: string,
): Promise<Repository> {
  const { source } = options;
  if (!isFolder(source)) throw new CannotRun(`--source: ${source} is not a folder`);
  const [work, tree] = [await WorkTree.around(source), treeOf(listFolder(realPath(source)))];
  const settings = (await configurationOf(options, namespace)).repository;
  const { remotes, branches } = await identityOf(work);
  const knownAs = (urls: readonly string[]): Repository =>
    new Repository(tree, work, { remotes: urls, branches }, settings, workshopOf(options), namespace);
  const asCloned = knownAs(remotes);
  if (remotes.length > 0 && work.pathOf(source) === '') requireOwnSource(kustomization, asCloned, source);
  return knownAs([...remotes, ...sourceUrls(kustomization, asCloned)]);
}

export async function flux(file: string, options: FluxOptions): Promise<ExitStatus> {
  const { source, strict, output, overlay, check } = options;
  if (check && overlay === undefined) throw new CannotRun('--check goes with --overlay');
  const kustomization = readKustomization(await readSource(file), options.name);
  const { name, namespace: home } = kustomization.object;
  const ownerLabels = { 'kustomize.toolkit.fluxcd.io/name': name, 'kustomize.toolkit.fluxcd.io/namespace': home };
  const application = await applicationOf(options, {
    ...HOSTS.flux,
    forcedBy: forceOf(kustomization.spec),
    ownerLabels,
  });
  const { namespace } = application.settings;
  const repository = await repositoryOf(kustomization, options, namespace);
  const spec = {
    renderer: 'flux',
    ...kustomization,
    source: realPath(source),
    all: repository.tree,
    strict,
    namespace,
  } as const;
  const { rendering, request } = await load({ ...application, spec });
  if (options.buildOnly) return printAndPass(printManifests(rendering.sources));

  const { baseline, askServer } = application;
  const own = await withServerCheck(withStaleness(judge(request)), askServer);
  const result = await withReleases({
    own,
    kustomization: kustomization.object,
    repository,
    baseline,
    askServer,
  });
  const folder = output ?? overlay;
  if (result.refused || folder === undefined)
    return deliver(result, () => printManifests(rendering.sources, result.objects), options);
  const { files, advice } = await (output === undefined ? fluxOverlay : fluxArtifact)(rendering, result, folder);
  const status = await deliverFolder(result, folder, files, options);
  if (advice !== undefined) tell(advice);
  return status;
}
