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
  const namespaces = unique(own.objects.map(({ namespace }) => namespace));
  const [reached, reachesAll] = [new Set(['', ...namespaces, ...scopes.flat()]), scopes.includes('any')];
  const selectsHere = ({ scope }: Selector): boolean => namespaces.some((each) => inScope(scope, each));
  const others = all.filter((each) => each !== own);
  return flatMap(others, ({ objects, inventory }) =>
    objects.filter(
      (object) => reachesAll || reached.has(object.namespace) || inventory.selectorsIn(object).some(selectsHere),
    ),
  );
}

/** Each one's own sync cannot see these, so it will not fix them. */
function collisionsAcross({ input, request, settings }: Analysis, appOf: ReadonlyMap<KubeObject, string>): Finding[] {
  const firstForeign = memoize((reach: readonly Workload[]) =>
    reach.find(({ object }) => !input.owns(object) && appOf.has(object)),
  );
  return input.selectors.flatMap((selector) => {
    const { object, location, query } = selector;
    const other = location.role === 'controller' && input.owns(object) && firstForeign(input.reach(selector));
    if (!other || isScaffold(query, settings)) return [];
    const message = `The selector ${formatQuery(query)} also matches the pods of ${names([other])}, of ${appOf.get(other.object)}. A sync of ${request.name} alone cannot see that, and will not fix it.`;
    const remedy = 'Have that sync use --live, --neighbors or --all, or give the workload a label of its own.';
    return finding('selector-collision', 'warning', selector, message, remedy);
  });
}

/** One finding for all that an application shares with later ones: overlays for two clusters share everything. */
function duplicatesAcross({ objects, request }: Analysis, lastAppOf: ReadonlyMap<string, string>): Finding[] {
  const [object, ...more] = objects.filter(({ id, generated }) => !generated && lastAppOf.get(id) !== request.name);
  if (!object) return [];
  const rest = more.length > 0 ? `, and ${more.length} more of this application's objects are in another too` : '';
  const message = `It is in ${lastAppOf.get(object.id)} too${rest}. In one cluster, each sync would overwrite the other's.`;
  return [finding('duplicate', 'warning', { object }, message, 'Keep it in one, or check each cluster by itself.')];
}

function judgeWithNeighbors(
  own: Result,
  others: readonly KubeObject[],
  appOf: ReadonlyMap<KubeObject, string>,
): Result {
  const analysis = analyse({ ...own.request, neighbors: [...(own.request.neighbors ?? []), ...others] });
  // A selector of another application in this run is reported with that application.
  const isReportedHere = (each: Decision): boolean =>
    each.type !== 'selected-by-neighbors' || each.selectors.some(({ object }) => !appOf.has(object));
  const steps = analysis.steps.map((step) => ({ ...step, decisions: step.decisions.filter(isReportedHere) }));
  const result = conclude({ ...analysis, steps });
  // Its own sync sees none of the others, so they lift nothing that it finds alone.
  const keyOf = ({ rule, severity, object, path }: Finding): string => [rule, severity, object?.id, path].join();
  const found = new Set(result.findings.map(keyOf));
  const lifted = own.findings.filter((each) => !found.has(keyOf(each)));
  return withFindings(result, lifted);
}

/** Takes each application as judged alone. Gives what judges one of them again, with the others' output as its neighbours. */
export function neighborhoodOf(alone: readonly Result[]): (own: Result) => Result {
  const members = alone.flatMap(({ objects, request }) => objects.map((object) => [object, request.name] as const));
  const [appOf, lastAppOf] = [new Map(members), new Map(members.map(([{ id }, name]) => [id, name]))];
  return (own) => {
    const near = objectsNear(own, alone);
    const beside = near.length > 0 ? judgeWithNeighbors(own, near, appOf) : own;
    return withFindings(beside, [...collisionsAcross(beside, appOf), ...duplicatesAcross(own, lastAppOf)]);
  };
}
