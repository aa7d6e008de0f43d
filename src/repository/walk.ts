// Follows declarations from one root down, until each has what it looks up.
import { append, cached } from '../collections.ts';
import { CannotRun, resultOrFailure } from '../errors.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { nameOf, objectId, type KubeObject } from '../kubernetes/objects.ts';
import { toJson } from '../manifests/value.ts';
import type { TreeFile } from '../render/tree.ts';
import { applicationSet } from './argocd/application-set.ts';
import { application } from './argocd/application.ts';
import { MAX_APPLICATIONS } from './argocd/generators.ts';
import { withDependencyCycles } from './flux/dependencies.ts';
import { fluxKustomization } from './flux/kustomization.ts';
import { fluxInstance, resourceSet } from './flux/operator.ts';
import { helmRelease } from './flux/release.ts';
import { filesOf, mentioning, type Declarer, type Plan, type Scope } from './plan.ts';
import type { Repository } from './repository.ts';
import type { Root } from './roots.ts';
import { CONTROLLER_TEXT } from './written.ts';

const DECLARERS: ReadonlyMap<string, Declarer> = new Map([
  [DECLARATIONS.kustomization, fluxKustomization],
  [DECLARATIONS.helmRelease, helmRelease],
  [DECLARATIONS.fluxInstance, fluxInstance],
  [DECLARATIONS.resourceSet, resourceSet],
  [DECLARATIONS.application, application],
  [DECLARATIONS.applicationSet, applicationSet],
]);

const MAX_DEPTH = 20;
const MAX_ROUNDS = 20;

/** An application that the walk has come to. */
export interface Found {
  /** `namespace/Kind/name`, or a root's path. */
  name: string;
  /** Empty for the cluster that the root is applied to. */
  cluster: string;
  declaration?: KubeObject;
  parent?: Found;
  /** Its failure, if it could not be planned, or was rendered to find more and failed. */
  plan: Plan | CannotRun;
  /** What was planned, even if that then failed. */
  planned?: Plan;
  /** Present if it was rendered to find more. */
  objects?: readonly KubeObject[];
  /** Objects of other applications that it rests on. */
  uses: readonly KubeObject[];
  /** The objects that it looked for and did not find. */
  lacks: readonly { type: string; id: string }[];
  claims: readonly TreeFile[];
}

interface Planning extends Pick<Found, 'uses' | 'lacks' | 'claims'> {
  plan: Plan | CannotRun;
  destination?: string;
  /** Whether each lookup would still give what it gave. */
  holds: (known: Known) => boolean;
}

/** By cluster, the objects of the applications that were rendered. */
class Known {
  private readonly byId = new Map<string, KubeObject>();
  private byType?: Map<string, KubeObject[]>;

  constructor(private readonly earlier?: Known) {}

  add(cluster: string, objects: readonly KubeObject[]): void {
    for (const object of objects) this.byId.set(`${cluster} ${object.id}`, object);
    this.byType = undefined;
  }

  find(cluster: string, id: string): KubeObject | undefined {
    return this.byId.get(`${cluster} ${id}`) ?? this.earlier?.byId.get(`${cluster} ${id}`);
  }

  all(cluster: string, type: string): readonly KubeObject[] {
    if (!this.byType) {
      this.byType = new Map();
      for (const [key, object] of new Map([...(this.earlier?.byId ?? []), ...this.byId]))
        append(this.byType, key.slice(0, -object.id.length) + object.type, object);
    }
    return this.byType.get(`${cluster} ${type}`) ?? [];
  }
}

export const ancestorsOf = ({ parent }: Pick<Found, 'parent'>): Found[] =>
  parent ? [parent, ...ancestorsOf(parent)] : [];

/** What it reads, and what is its own even if it could not be planned. */
export const filesHeldBy = ({ planned, claims }: Found): TreeFile[] => [
  ...(planned ? filesOf(planned) : []),
  ...claims,
];

const mayDeclare = mentioning(CONTROLLER_TEXT);
const MAY_HOLD = new Map(['ConfigMap', 'Secret'].map((kind) => [kind, mentioning(new RegExp(kind, 'i'))]));

async function planDeclared(
  declaration: KubeObject,
  parent: Found,
  known: Known,
  repository: Repository,
): Promise<Planning> {
  const { cluster } = parent;
  const ancestors = [parent, ...ancestorsOf(parent)];
  const [uses, claims, lacks, checks] = [
    [] as KubeObject[],
    [] as TreeFile[],
    [] as Found['lacks'][number][],
    [] as Planning['holds'][],
  ];
  const scope: Scope = {
    repository,
    ancestors: ancestors.flatMap((each) => each.declaration ?? []),
    secrets: ancestors.flatMap(({ planned }) => planned?.secrets ?? []),
    variables: ancestors.flatMap(({ planned }) => planned?.variables ?? []),
    folder: parent.planned?.folder,
    find(type, namespace, name) {
      const id = objectId(type, namespace, name);
      const found = known.find(cluster, id);
      checks.push((later) => later.find(cluster, id) === found);
      if (found) uses.push(found);
      else lacks.push({ type, id });
      return found;
    },
    all(type) {
      const found = known.all(cluster, type);
      checks.push((later) => {
        const now = new Set(later.all(cluster, type));
        return now.size === found.length && found.every((each) => now.has(each));
      });
      return found;
    },
    claim: (tree, folder) => void (folder !== '' && claims.push(...tree.pick(tree.under(folder)).files.values())),
  };
  const declarer = DECLARERS.get(declaration.type) as Declarer;
  let destination: string | undefined;
  const plan = await resultOrFailure(() => {
    if (ancestors.length > MAX_DEPTH)
      throw new CannotRun(
        `applications declare each other in a cycle, or deeper than the limit of ${MAX_DEPTH} levels`,
      );
    destination = declarer.destination?.(declaration, scope);
    return declarer.plan(declaration, scope);
  });
  return { plan, destination, uses, claims, lacks, holds: (later) => checks.every((check) => check(later)) };
}

const declaredAs = ({ parent, declaration }: Pick<Found, 'parent' | 'declaration'>): string =>
  `${parent?.cluster} ${declaration?.id} ${toJson(declaration?.body.spec)}`;

const outcomeOf = (plan: Plan | CannotRun): Pick<Found, 'plan' | 'planned'> =>
  plan instanceof CannotRun ? { plan } : { plan: plan.obstacle ?? plan, planned: plan };

class Walk {
  private readonly plannings = new Map<KubeObject, Map<string, Planning>>();
  /** The kinds that some application looks for and has not found. Whatever may hold one is rendered. */
  private readonly wanted = new Set<string>();
  private known = new Known();
  private hasChanged = false;

  constructor(
    private readonly root: Found,
    private readonly marks: readonly TreeFile[],
    private readonly repository: Repository,
  ) {}

  /** Nothing is rendered here that can hold neither a declaration nor what one looks for. */
  private async objectsOf(found: Found): Promise<readonly KubeObject[]> {
    const { plan } = found;
    if (plan instanceof CannotRun) return [];
    const mayHold = (kind: string): boolean => !plan.charts?.length && MAY_HOLD.get(kind)?.(plan) === true;
    const objects = await resultOrFailure(() =>
      mayDeclare(plan) || [...this.wanted].some(mayHold) ? this.repository.workshop.objectsOf(plan) : [],
    );
    if (!(objects instanceof CannotRun)) return (found.objects = objects);
    found.plan = objects;
    return [];
  }

  private async child(declaration: KubeObject, parent: Found): Promise<Found> {
    const byCluster = cached(this.plannings, declaration, () => new Map<string, Planning>());
    let planning = byCluster.get(parent.cluster);
    if (!planning?.holds(this.known)) {
      planning = await planDeclared(declaration, parent, this.known, this.repository);
      byCluster.set(parent.cluster, planning);
      this.hasChanged = true;
    }
    const { plan, destination, uses, claims, lacks } = planning;
    for (const { type } of lacks) this.wanted.add(type);
    const name = `${declaration.namespace}/${nameOf(declaration)}`;
    return {
      name,
      cluster: destination ?? parent.cluster,
      declaration,
      parent,
      ...outcomeOf(plan),
      uses,
      lacks,
      claims,
    };
  }

  /**
   * What an application declares. If that is the application itself anew, or one that applies the root's own files, the
   * rest comes from that one, with its patches and variables.
   */
  private async childrenOf(
    found: Found,
    declarations: readonly KubeObject[],
    seen: ReadonlySet<string>,
  ): Promise<Found[]> {
    const unseen = declarations.filter((declaration) => !seen.has(declaredAs({ declaration, parent: found })));
    const children = await Promise.all(unseen.map((each) => this.child(each, found)));
    const takesOver = ({ name, cluster, plan }: Found): boolean => {
      if (cluster !== found.cluster || plan instanceof CannotRun) return false;
      if (found.parent) return name === found.name;
      const names = new Set(filesOf(plan).map((file) => file.name));
      return this.marks.every((file) => names.has(file.name));
    };
    const heirs = children.filter(takesOver);
    return heirs.length > 0 ? heirs : children;
  }

  private async round(withCharts: boolean): Promise<Found[]> {
    this.known = new Known(this.known);
    const [all, seen] = [[] as Found[], new Set<string>()];
    for (let level = [{ ...this.root }]; level.length > 0;) {
      all.push(...level);
      if (all.length > MAX_APPLICATIONS)
        throw new CannotRun(`there are more applications than the limit of ${MAX_APPLICATIONS}`);
      const rendered = await Promise.all(level.map(async (found) => ({ found, objects: await this.objectsOf(found) })));
      for (const { found, objects } of rendered) this.known.add(found.cluster, objects);
      const isFollowed = ({ type }: KubeObject): boolean =>
        DECLARERS.has(type) && (withCharts || type !== DECLARATIONS.helmRelease);
      const next = await Promise.all(
        rendered.map(({ found, objects }) => this.childrenOf(found, objects.filter(isFollowed), seen)),
      );
      level = next.flat().filter((each) => !seen.has(declaredAs(each)) && seen.add(declaredAs(each)));
    }
    return all;
  }

  /** Charts come last, so that none is downloaded or rendered on values that then turn out to be others. */
  async run(): Promise<Found[]> {
    let all: Found[] = [];
    for (const withCharts of [false, true]) {
      for (let round = 0; round === 0 || this.hasChanged; round++) {
        if (round === MAX_ROUNDS) throw new CannotRun(`its applications change each other's variables in a cycle`);
        this.hasChanged = false;
        all = await this.round(withCharts);
      }
    }
    return all;
  }
}

/** The root first. An application that applies itself counts as it then is. */
export async function walk(root: Root, repository: Repository): Promise<Found[]> {
  const plan = await resultOrFailure(root.plan);
  const top: Found = {
    name: root.path || '.',
    cluster: '',
    ...outcomeOf(plan),
    uses: [],
    lacks: [],
    claims: root.claims,
  };
  const all = await resultOrFailure(() => new Walk(top, root.marks, repository).run());
  if (all instanceof CannotRun) return [{ ...top, plan: all }];
  const replaced = new Set(
    all.flatMap((each) =>
      ancestorsOf(each).filter(({ name, cluster }) => name === each.name && cluster === each.cluster),
    ),
  );
  return withDependencyCycles(all.filter((each) => !replaced.has(each)));
}
