import type { ServerCheck } from '../apps/server-check.ts';
import type { WorkTree } from '../apps/work-tree.ts';
import type { RepositoryConfig } from '../config/schema.ts';
import type { ReadsLock } from '../config/settings.ts';
import { CannotRun, outOfSight } from '../errors.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { applyConfig } from '../pipeline/findings.ts';
import type { Tree } from '../render/tree.ts';
import { verdictOf, type Verdict } from '../report/verdict.ts';
import { some } from '../rules/phrases.ts';
import { finding } from '../rules/rule.ts';
import { discover, type Cluster } from './discover.ts';
import { lockUsers } from './locks.ts';
import { Member, type SettingsFor } from './member.ts';
import { pairUp, type Pair } from './pairs.ts';
import { Places } from './places.ts';
import { Repository, type Identity } from './repository.ts';
import { reviewCluster, type ClusterReview } from './review.ts';
import { hiderOf } from './secrets.ts';
import { describeStrays } from './strays.ts';
import type { Entrant } from './subjects.ts';
import { ancestorsOf, type Found } from './walk.ts';
import type { Workshop } from './workshop.ts';

/** A repository, and how it is to be read. */
export interface Site {
  work: WorkTree;
  identity: Identity;
  /** Where to look for roots, from the repository's top. */
  folder: string;
  config: RepositoryConfig;
  namespace: string;
  workshop: Workshop;
  settingsFor: SettingsFor;
  readsLock?: ReadsLock;
}

/** What the user has narrowed the run to. */
interface Choice {
  cluster?: string;
  app?: string;
}

interface SurveyOptions extends Choice, Pick<ClusterReview, 'revision' | 'baseline' | 'neighbors' | 'isKept'> {
  /** Render what the change cannot affect too. */
  isThorough: boolean;
  /** The baseline is of one cluster. */
  isForOneCluster: boolean;
  askServer?: ServerCheck;
}

interface Reading {
  clusters: Cluster[];
  memberOf: (found: Found) => Member;
}

async function read(site: Site, tree: Tree = site.work.tree): Promise<Reading> {
  const { work, identity, config, workshop, namespace } = site;
  const repository = new Repository(tree, work, identity, config, workshop, namespace);
  const clusters = await discover(repository, site.folder);
  const users = lockUsers(clusters, site.readsLock);
  return { clusters, memberOf: (found) => new Member(found, repository, site.settingsFor, users) };
}

const isNamed = ({ name }: Found, wanted: string): boolean =>
  `/${name.toLowerCase()}`.endsWith(`/${wanted.toLowerCase().replace(/\/$/, '')}`);

/** The clusters that are chosen, and the one application if one is. */
function choose(all: readonly Cluster[], { cluster, app }: Choice): { clusters: readonly Cluster[]; found?: Found } {
  if (all.length === 0)
    throw new CannotRun('found no Flux or Argo CD object, no kustomization and no chart. Name the manifests instead');
  const clusters = all.filter(({ name }) => cluster === undefined || name === cluster);
  if (clusters.length === 0)
    throw new CannotRun(`there is no cluster ${cluster}. There are ${some(all, ({ name }) => name)}`);
  if (app === undefined) return { clusters };
  const matches = clusters.flatMap((each) =>
    each.applications
      .filter((found) => !found.planned?.isGenerator && isNamed(found, app))
      .map((found) => ({ found, each })),
  );
  const [match, second] = matches;
  if (!match)
    throw new CannotRun(`there is no application ${app}. "syncguard check --recursive --format json" lists them`);
  if (!second) return { clusters: [match.each], found: match.found };
  throw new CannotRun(
    `${app} is ${some(matches, ({ found, each }) => `${found.name} on ${each.name}`)}. Say which, with --app and --cluster`,
  );
}

const hiderFor = (clusters: readonly Cluster[]): ((text: string) => string) =>
  hiderOf(clusters.flatMap(({ applications }) => applications.flatMap(({ planned }) => planned?.secrets ?? [])));

/** The name of an application's cluster, and of the repository's other ones. */
export interface Located {
  cluster: string;
  others: string[];
}

export async function findMember(
  site: Site,
  choice: Choice,
): Promise<Located & { member: Member; hide: (text: string) => string }> {
  const { clusters, memberOf } = await read(site);
  const { clusters: chosen, found } = choose(clusters, choice);
  const own = chosen[0] as Cluster;
  const others = clusters.filter((each) => each !== own && !each.isNominal && !own.isNominal).map(({ name }) => name);
  return { member: memberOf(found as Found), hide: hiderFor(clusters), cluster: own.name, others };
}

/** Why the earlier revision may have had this application, though none was found there. */
function unseenBefore(found: Found, earlier: ReadonlyMap<string, Found>): CannotRun | undefined {
  const declarer = ancestorsOf(found)
    .map(({ name }) => earlier.get(name))
    .find(Boolean);
  const { name, plan } = declarer ?? {};
  const cause = plan instanceof CannotRun ? plan.message : plan?.gaps?.[0];
  return cause === undefined ? undefined : outOfSight(`${name}, which declares it, was not rendered: ${cause}`);
}

/** Finds the repository's applications, and checks them cluster by cluster. */
export async function survey(site: Site, options: SurveyOptions): Promise<Verdict> {
  const { revision, isThorough } = options;
  const { workshop, settingsFor, work } = site;
  const earlierTree = revision === undefined ? undefined : await work.at(revision);
  const [now, before] = await Promise.all([read(site), earlierTree && read(site, earlierTree)]);
  const { clusters, found: only } = choose(now.clusters, options);
  if (options.isForOneCluster && clusters.length > 1)
    throw new CannotRun(
      `that baseline is one cluster's. Pick one with --cluster: ${some(clusters, ({ name }) => name)}`,
    );

  const everyEarlier = (before?.clusters ?? []).flatMap(({ applications }) => applications);
  const holders = new Map<KubeObject, Found>();
  for (const found of now.clusters.flatMap(({ applications }) => applications))
    for (const object of found.objects ?? []) holders.set(object, found);
  const places = new Places(work.tree, earlierTree, (object) => holders.get(object));
  const settings = settingsFor(site.namespace);
  const reviewOf = ({ cluster, twins, removed }: Pair): ClusterReview => {
    const earlier = new Map([...everyEarlier, ...twins.values(), ...removed].map((each) => [each.name, each]));
    const memberBefore = (found: Found): Member => (before as Reading).memberOf(found);
    const entrants = cluster.applications.map((found): Entrant => {
      const [member, twin] = [now.memberOf(found), twins.get(found)];
      return twin
        ? { now: member, before: memberBefore(twin) }
        : { now: member, unseenBefore: unseenBefore(found, earlier) };
    });
    return {
      ...{ ...options, entrants, settings, places, workshop },
      cluster: cluster.isNominal ? undefined : cluster.name,
      removed: removed.map(memberBefore),
      isWanted: (entrant) => isThorough || entrant.now.found === only,
    };
  };
  const pairs = pairUp(now.clusters, before?.clusters ?? []).filter(({ cluster }) => clusters.includes(cluster));
  const outcomes = await Promise.all(pairs.map((pair) => reviewCluster(reviewOf(pair))));
  const isShown = (name: string): boolean => !only || name === only.name;
  const judged = outcomes.flatMap((each) => each.results);
  const shown = judged.filter(({ request }) => isShown(request.name));
  const others = judged.flatMap(({ request }) => (isShown(request.name) ? [] : request.objects));
  const isPartial = outcomes.some((each) => each.unchecked.length > 0) || judged.some(({ hasGaps }) => hasGaps);
  const results = (await options.askServer?.(shown, { objects: others, isPartial })) ?? shown;
  const unchecked = outcomes.flatMap((each) => each.unchecked).filter(({ name }) => isShown(name));
  const unchanged = outcomes.flatMap((each) => each.unchanged).filter(({ name }) => isShown(name));
  const message = 'No baseline was given, so nothing was compared with what is deployed.';
  const isUncompared = revision === undefined && results.some(({ request }) => request.deployed?.isStandIn);
  const remedy = 'In a pull request, add --baseline-ref with its base.';
  const findings = [
    ...((options.app ?? options.cluster) ? [] : describeStrays(work.tree, site.folder, now.clusters, earlierTree)),
    ...(isUncompared ? [finding('no-baseline', 'note', {}, message, remedy)] : []),
  ];
  const hide = hiderFor([...now.clusters, ...(before?.clusters ?? [])]);
  return verdictOf(results, unchecked, { unchanged, revision, hide, findings: applyConfig(findings, settings) });
}
