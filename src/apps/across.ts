import { withObjects, withRecords, type DeploymentRecord } from '../baseline/baseline.ts';
import { flatMap, memoize, unique } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { formatQuery } from '../kubernetes/selectors/query.ts';
import { inScope, type Selector } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import { analyse, type Analysis, type Request } from '../pipeline/analyse.ts';
import { conclude, withFindings, type Result } from '../pipeline/findings.ts';
import type { Decision } from '../rules/index.ts';
import { names } from '../rules/phrases.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { isScaffold } from '../rules/selectors/collisions.ts';

// What shows only with several applications side by side.

/** An object that has moved here from another application is still deployed, and only that one's baseline holds it. */
export function withMovedObjects(requests: readonly Request[]): Request[] {
  const left = new Map<string, { object: KubeObject; record?: DeploymentRecord }>();
  for (const { objects, deployed } of requests) {
    const ids = new Set(objects.map(({ id }) => id));
    for (const object of deployed?.isLive ? [] : (deployed?.objects ?? []))
      if (!ids.has(object.id)) left.set(object.id, { object, record: deployed?.records?.get(object.id) });
  }
  return requests.map((request) => {
    const known = new Set(request.deployed?.objects.map(({ id }) => id));
    const moved = request.objects.flatMap(({ id }) => (known.has(id) ? [] : (left.get(id) ?? [])));
    if (!request.deployed || moved.length === 0) return request;
    const deployed = withObjects(
      request.deployed,
      moved.map(({ object }) => object),
    );
    const records = moved.map(({ object, record = {} }) => [object.id, record] as const);
    return { ...request, deployed: withRecords(deployed, records) };
  });
}

/** The others' output, as far as it can select the application's pods or be selected by it. */
function objectsNear(own: Analysis, all: readonly Analysis[]): KubeObject[] {
  const scopes = own.inventory.selectors.filter(({ object }) => own.inventory.owns(object)).map(({ scope }) => scope);
  const homes = unique(own.objects.map(({ namespace }) => namespace));
  const [reached, reachesAll] = [new Set(['', ...homes, ...scopes.flat()]), scopes.includes('any')];
  const looksHere = ({ scope }: Selector): boolean => homes.some((each) => inScope(scope, each));
  const others = all.filter((each) => each !== own);
  return flatMap(others, ({ objects, inventory }) =>
    objects.filter(
      (object) => reachesAll || reached.has(object.namespace) || inventory.selectorsIn(object).some(looksHere),
    ),
  );
}

/** Each one's own sync cannot see these, so it will not fix them. */
function collisionsAcross({ input, request, settings }: Analysis, homeOf: ReadonlyMap<KubeObject, string>): Finding[] {
  const firstForeign = memoize((reach: readonly Workload[]) =>
    reach.find(({ object }) => !input.owns(object) && homeOf.has(object)),
  );
  return input.selectors.flatMap((selector) => {
    const { object, location, query } = selector;
    const other = location.role === 'controller' && input.owns(object) && firstForeign(input.reach(selector));
    if (!other || isScaffold(query, settings)) return [];
    const message = `The selector ${formatQuery(query)} also matches the pods of ${names([other])}, of ${homeOf.get(other.object)}. A sync of ${request.name} alone cannot see that, and will not fix it.`;
    const remedy = 'Have that sync use --live, --neighbors or --all, or give the workload a label of its own.';
    return finding('selector-collision', 'warning', selector, message, remedy);
  });
}

/** One finding for all that an application shares with later ones: overlays for two clusters share everything. */
function duplicatesAcross({ objects, request }: Analysis, lastHomes: ReadonlyMap<string, string>): Finding[] {
  const [object, ...more] = objects.filter(({ id, generated }) => !generated && lastHomes.get(id) !== request.name);
  if (!object) return [];
  const rest = more.length > 0 ? `, and ${more.length} more of this application's objects are in another too` : '';
  const message = `It is in ${lastHomes.get(object.id)} too${rest}. In one cluster, each sync would overwrite the other's.`;
  return [finding('duplicate', 'warning', { object }, message, 'Keep it in one, or check each cluster by itself.')];
}

function judgeBeside(request: Request, others: readonly KubeObject[], homeOf: ReadonlyMap<KubeObject, string>): Result {
  const analysis = analyse({ ...request, neighbors: [...(request.neighbors ?? []), ...others] });
  // A selector of another application in this run is reported with that application.
  const isNews = (each: Decision): boolean =>
    each.type !== 'selected-by-neighbors' || each.selectors.some(({ object }) => !homeOf.has(object));
  return conclude({
    ...analysis,
    steps: analysis.steps.map((step) => ({ ...step, decisions: step.decisions.filter(isNews) })),
  });
}

/** Takes each application as judged alone. Gives what judges one of them again, with the others' output as its neighbours. */
export function besideOthers(alone: readonly Result[]): (own: Result) => Result {
  const homes = alone.flatMap(({ objects, request }) => objects.map((object) => [object, request.name] as const));
  const [homeOf, lastHomes] = [new Map(homes), new Map(homes.map(([{ id }, name]) => [id, name]))];
  return (own) => {
    const near = objectsNear(own, alone);
    const beside = near.length > 0 ? judgeBeside(own.request, near, homeOf) : own;
    const across = [...collisionsAcross(beside, homeOf), ...duplicatesAcross(own, lastHomes)];
    // Its own sync sees none of the others, so they cannot lift its refusal.
    return withFindings(own.refused ? own : beside, across);
  };
}
