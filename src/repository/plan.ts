import { HOSTS } from '../apps/hosts.ts';
import type { Chart } from '../charts/dependencies.ts';
import { memoize } from '../collections.ts';
import type { Config } from '../config/schema.ts';
import type { CannotRun } from '../errors.ts';
import { objectId, type KubeObject } from '../kubernetes/objects.ts';
import type { Applier } from '../kubernetes/sync-markers.ts';
import { renderDocuments } from '../manifests/render.ts';
import type { Mapping } from '../manifests/value.ts';
import type { Variables } from '../render/flux/envsubst.ts';
import type { Spec } from '../render/flux/kustomization.ts';
import type { SealedSpec } from '../render/renderers.ts';
import { digest, Tree, type TreeFile } from '../render/tree.ts';
import type { Host } from '../rules/context.ts';
import type { Finding } from '../rules/rule.ts';
import type { Repository } from './repository.ts';

/** How a controller makes one application's objects. */
export interface Plan {
  specs: readonly SealedSpec[];
  /** Of objects that name none. */
  namespace: string;
  variables?: Variables;
  commonMetadata?: Spec['commonMetadata'];
  host: Host;
  /** Which controller applies them, and how. */
  applier?: Applier;
  /** The folder of the repository that may hold its config and its lock. */
  folder?: string;
  /** From that folder, if it is not the usual one. */
  lock?: string;
  /** With no lock, its host takes it for new. */
  isFirstInstall?: boolean;
  /** Nothing declares it, so a lock is the one sign that its syncs go through syncguard. */
  isGuardedIfLocked?: boolean;
  config?: Config;
  charts?: readonly Chart[];
  /** Files that went into making the specs. */
  alsoReads?: readonly TreeFile[];
  /** Why it cannot be rendered, though its own files are known. */
  obstacle?: CannotRun;
  /** What the render leaves out. */
  gaps?: readonly string[];
  remarks?: readonly Finding[];
  /** Values that no report may show. */
  secrets?: readonly string[];
  /** It has a remote base, so its files do not show all that it holds. */
  isOpenEnded?: boolean;
  /** Some of its chart's values are unknown, so a failure to render may be for want of those. */
  lacksValues?: boolean;
  /** Of two sources that hold one object, the later one counts. */
  lastCopyWins?: boolean;
  /** It only declares other applications, and is none itself. */
  isGenerator?: boolean;
}

/** What a planner may ask of the repository, and of the cluster that holds the declaration. */
export interface Scope {
  repository: Repository;
  /** The declarations that led to this one, nearest first. */
  ancestors: readonly KubeObject[];
  /** The values of Secrets that those have substituted. */
  secrets: readonly string[];
  /** The variables that those have. */
  variables: readonly Variables[];
  /** The folder of the application that holds the declaration. */
  folder?: string;
  /** Objects that the repository deploys to that cluster. */
  find(type: string, namespace: string, name: string): KubeObject | undefined;
  all(type: string): readonly KubeObject[];
  /** Says that what is in this folder is the application's, even where it leaves that out. */
  claim(tree: Tree, folder: string): void;
}

export function finderIn(objects: readonly (KubeObject | undefined)[]): Scope['find'] {
  return (...id) => objects.find((each) => each?.id === objectId(...id));
}

/** One kind of object that declares an application. */
export interface Declarer {
  plan(declaration: KubeObject, scope: Scope): Promise<Plan>;
  /** The name of the cluster that it deploys to, if that is another. */
  destination?(declaration: KubeObject, scope: Scope): string | undefined;
}

function filesOfSpec(spec: SealedSpec): TreeFile[] {
  if (spec.renderer !== 'chart') return [...spec.files.files.values()];
  return [...spec.values, ...(spec.fileValues ?? []).map(([, file]) => file), ...spec.chart.files.values()];
}

export const filesOf = memoize(({ specs, alsoReads = [] }: Plan) => [...specs.flatMap(filesOfSpec), ...alsoReads]);

/** Equal for plans that give equal objects. */
export const keyOf = memoize(({ specs, namespace, variables, commonMetadata }: Plan) =>
  digest(JSON.stringify([specs, namespace, [...(variables?.values ?? [])], variables?.others, commonMetadata])),
);

/** A test of whether anything that a plan reads has such text. */
export function mentioning(pattern: RegExp): (plan: Plan) => boolean {
  const isIn = memoize(({ bytes }: TreeFile) => pattern.test(bytes.toString('latin1')));
  return memoize(
    (plan: Plan) =>
      plan.isOpenEnded === true ||
      pattern.test(JSON.stringify([plan.specs, [...(plan.variables?.values.values() ?? [])]])) ||
      filesOf(plan).some(isIn),
  );
}

/** The plan of something that makes these objects, and is no application itself. */
export function generating(objects: readonly Mapping[], namespace: string, gaps: readonly string[] = []): Plan {
  const files = Tree.of({ 'its output': renderDocuments(objects) });
  return { specs: [{ renderer: 'texts', files }], namespace, host: HOSTS.unguarded, gaps, isGenerator: true };
}
