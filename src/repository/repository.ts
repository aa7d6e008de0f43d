import type { WorkTree } from '../apps/work-tree.ts';
import { builtChart, localChart, type Chart } from '../charts/dependencies.ts';
import { withoutCredentials } from '../charts/store.ts';
import { cached, groupBy, memoize } from '../collections.ts';
import type { RepositoryConfig } from '../config/schema.ts';
import { CannotRun, outOfSight, resultOrFailure } from '../errors.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { hasPlaceholder } from '../manifests/placeholders.ts';
import { asArtifact } from '../render/flux/source.ts';
import { capabilityFlags, type Capabilities, type Supplies } from '../render/kustomize-plan.ts';
import type { Tree, TreeView } from '../render/tree.ts';
import type { Workshop } from './workshop.ts';
import { hasControllerText, isManifestPath, writtenIn } from './written.ts';

/** The same for each spelling of one repository's address: HTTPS or SSH, with or without a user, a port or `.git`. */
function addressOf(url: string): string {
  return url
    .trim()
    .toLowerCase()
    .replace(
      /^[\w+]+:\/\/([^/]*@)?([^/:]+)(:\d+)?|^(?:[^/]*@)?([^/:]+):\/?/,
      (_, __, host?: string, ___?, scp?: string) => host ?? `${scp}/`,
    )
    .replace(/^(www|ssh|altssh)\./, '')
    .replace(/^(dev\.azure\.com)\/v3\//, '$1/')
    .replace(/\/(_git|scm)\//, '/')
    .replace(/(\.git)?\/*$/, '');
}

/** What sources may call the work tree. */
export interface Identity {
  remotes: readonly string[];
  branches: readonly string[];
}

/** One revision of the repository, as planners see it. */
export class Repository {
  private readonly addresses: ReadonlySet<string>;
  private readonly artifacts = memoize<Tree, Map<string, Tree>>(() => new Map());
  private readonly charts = memoize<TreeView, Map<string, Promise<Chart>>>(() => new Map());
  private readonly builtCharts = memoize<TreeView, Map<string, Promise<Chart>>>(() => new Map());
  private written?: ReadonlyMap<string, KubeObject[]>;

  constructor(
    readonly tree: Tree,
    private readonly work: WorkTree,
    private readonly identity: Identity,
    readonly config: RepositoryConfig,
    readonly workshop: Workshop,
    /** Of an application that has none. */
    readonly namespace: string,
  ) {
    this.addresses = new Set([...identity.remotes, ...(config.urls ?? [])].map(addressOf));
  }

  isHere(url: string): boolean {
    return this.addresses.has(addressOf(url));
  }

  requireHere(url: string): void {
    if (this.isHere(url)) return;
    const shown = withoutCredentials(url);
    const whose = hasPlaceholder(url)
      ? 'rests on a variable that the repository does not set'
      : "is none of this checkout's remotes";
    throw outOfSight(
      `its source, ${shown}, ${whose}. If that is this repository, list it under repository.urls in the config`,
    );
  }

  /** A source on a tag, a commit or another branch does not follow the work tree. */
  async treeAt(revision = ''): Promise<Tree> {
    const name = revision.replace(/^refs\/heads\//, '');
    if (['', 'HEAD', 'main', 'master', ...this.identity.branches, ...(this.config.branches ?? [])].includes(name))
      return this.tree;
    for (const each of [`origin/${name}`, name]) {
      const tree = await resultOrFailure(() => this.work.at(each));
      if (!(tree instanceof CannotRun)) return tree;
    }
    throw outOfSight(
      `its source is at ${name}, which this checkout lacks. Fetch it, or if the work tree stands for that branch, list it under repository.branches in the config`,
    );
  }

  artifactOf(tree: Tree, ignore = ''): Tree {
    return cached(this.artifacts(tree), ignore, () => asArtifact(tree, ignore));
  }

  chartIn(tree: TreeView, path: string): Promise<Chart> {
    return cached(this.charts(tree), path, () => localChart(this.workshop.charts, tree, path));
  }

  /** The controllers' objects of this type as the files have them, whether or not anything deploys them. */
  writtenOfType(type: string): readonly KubeObject[] {
    this.written ??= groupBy(
      [...this.tree.files].flatMap(([path, file]) =>
        isManifestPath(path) && hasControllerText(file) ? writtenIn(file) : [],
      ),
      (object) => object.type,
    );
    return this.written.get(type) ?? [];
  }

  get capabilities(): Capabilities {
    return { kubeVersion: this.config.kubeVersion, apiVersions: this.config.apiVersions };
  }

  get supplies(): Supplies {
    const { charts: store, options } = this.workshop;
    const { buildFlags, isOffline } = options;
    const chartIn = (tree: TreeView, path: string): Promise<Chart> =>
      cached(this.builtCharts(tree), path, () => builtChart(store, tree, path));
    return { store, chartIn, buildFlags, isOffline };
  }

  get chartFlags(): string[] {
    return capabilityFlags(this.capabilities);
  }
}
