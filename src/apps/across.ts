// What shows only with several applications side by side.
import { withObjects, withRecords, type DeploymentRecord } from '../baseline/baseline.ts';
import { flatMap, groupBy, memoize, unique } from '../collections.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import { formatQuery } from '../kubernetes/selectors/query.ts';
import { inScope, selectorKey } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import { analyse, type Analysis, type Request } from '../pipeline/analyse.ts';
import { conclude, withFindings, type Result } from '../pipeline/findings.ts';
import type { Decision } from '../rules/index.ts';
import { names } from '../rules/phrases.ts';
import { amended, finding, type Finding } from '../rules/rule.ts';
import { ruleInfo } from '../rules/catalogue.ts';
import { isScaffold } from '../rules/selectors/collisions.ts';

export const isOfClusterApi = ({ apiVersion }: KubeObject): boolean => groupOf(apiVersion).endsWith('cluster.x-k8s.io');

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

/** The applications that another's selector reaches into, or whose own reaches out. Only those can fare otherwise together. */
function entangledAmong(all: readonly Analysis[]): Set<Analysis> {
  const holders = flatMap(all, (each) => each.inventory.objects.map((object) => [object, each] as const));
  const holderOf = new Map(holders);
  const shared = new Inventory([...holderOf.keys()], [], []);
  const holdersIn = memoize((reach: readonly Labelled[]) => unique(reach.map(({ object }) => holderOf.get(object))));
  const entangled = new Set<Analysis | undefined>();
  const markAll = memoize((reach: readonly Labelled[]) => holdersIn(reach).map((each) => entangled.add(each)));
  for (const own of all) {
    for (const selector of own.input.selectors) {
      // A default deny is for all, and bears only on an edit.
      if (selector.query.requirements.length === 0 && selector.location.role !== 'budget') continue;
      const reach = shared.selectedBy(selector);
      if (holdersIn(reach).every((each) => each === own)) continue;
      entangled.add(own);
      markAll(reach);
    }
    if (own.objects !== own.request.objects) entangled.add(own);
  }
  for (const [object, own] of holders) {
    const isHidden = !object.generated && shared.get(object.id) !== object;
    if (isHidden || isOfClusterApi(object)) entangled.add(own);
  }
  return entangled as Set<Analysis>;
}

/** Gives what the others apply, as far as it can select an application's pods or be selected by it. */
function objectsNear(all: readonly Analysis[]): (own: Analysis) => KubeObject[] {
  const objects = flatMap(all, ({ inventory }) => inventory.objects);
  const byNamespace = groupBy(objects, ({ namespace }) => namespace);
  const reachingOut = flatMap(all, ({ inventory }) =>
    inventory.selectors.filter(({ object, scope }) => inventory.owns(object) && String(scope) !== object.namespace),
  );
  return ({ inventory }) => {
    const scopes = inventory.selectors.filter(({ object }) => inventory.owns(object)).map(({ scope }) => scope);
    const namespaces = unique(inventory.objects.map(({ namespace }) => namespace));
    const reached = scopes.includes('any')
      ? objects
      : flatMap(new Set(['', ...namespaces, ...scopes.flat()]), (namespace) => byNamespace.get(namespace) ?? []);
    const selecting = reachingOut.filter(({ scope }) => namespaces.some((each) => inScope(scope, each)));
    return unique([...reached, ...selecting.map(({ object }) => object)]).filter((object) => !inventory.owns(object));
  };
}

/** Each one's own sync cannot see these, so it will not fix them. Where none would anyway, it is enough to name the other. */
function withCollisionsAcross(result: Result, appOf: ReadonlyMap<KubeObject, string>): Result {
  const { input, request, settings, host } = result;
  const firstForeign = memoize((reach: readonly Workload[]) =>
    reach.find(({ object }) => !input.owns(object) && appOf.has(object)),
  );
  const collisions = input.selectors.flatMap((selector) => {
    const other =
      selector.location.role === 'controller' && input.owns(selector.object) && firstForeign(input.reach(selector));
    return other ? { selector, other: `${names([other])}, of ${appOf.get(other.object)}` } : [];
  });
  if (host.appliesInput) {
    const others = new Map(collisions.map(({ selector, other }) => [selectorKey(selector), other]));
    const named = (each: Finding): Finding => {
      const other = others.get(`${each.object?.id} ${each.path?.join()}`);
      return other ? amended(each, { before: `It collides with ${other}.` }) : each;
    };
    return { ...result, findings: result.findings.map(named) };
  }
  const remedy =
    "Have that sync use --live or --neighbors (in Argo CD's sidecar: argocd.live), or give the workload and its Services a label of their own.";
  const findings = collisions.flatMap(({ selector, other }) => {
    const message = `The selector ${formatQuery(selector.query)} also matches the pods of ${other}. A sync of ${request.name} alone cannot see that, and will not fix it.`;
    return isScaffold(selector.query, settings)
      ? []
      : finding('selector-collision', 'warning', selector, message, remedy);
  });
  return withFindings(result, findings);
}

/** One finding for all that an application shares with later ones: overlays for two clusters share everything. */
function duplicatesAcross({ objects, request }: Analysis, lastAppOf: ReadonlyMap<string, string>): Finding[] {
  // Applications that share a namespace often each bring it.
  const isShared = ({ id, generated, type }: KubeObject): boolean =>
    !generated && lastAppOf.get(id) !== request.name && !(type === 'Namespace' && request.host.appliesInput);
  const [object, ...more] = objects.filter(isShared);
  if (!object) return [];
  const rest = more.length > 0 ? `, and ${more.length} more of this application's objects are in another too` : '';
  const problem = `It is in ${lastAppOf.get(object.id)} too${rest}.`;
  const message = { problem, cost: "In one cluster, each sync would overwrite the other's." };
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
  // Its own sync sees none of the others, so they lift nothing that it finds alone, but for what it only missed.
  const keyOf = ({ rule, severity, object, path }: Finding): string => [rule, severity, object?.id, path].join();
  const found = new Set(result.findings.map(keyOf));
  const lifted = own.findings.filter((each) => !found.has(keyOf(each)) && !ruleInfo(each.rule).restsOnAbsence);
  const alone = new Set(own.findings.map(keyOf));
  const findings = result.findings.map((each) =>
    each.severity === 'fixed' && !alone.has(keyOf(each))
      ? amended(each, { after: 'Its own sync makes this edit only if it sees the other application.' })
      : each,
  );
  return withFindings({ ...result, findings }, lifted);
}

/** Takes each application as judged alone. Gives what judges one of them again, with the others' output as its neighbours. */
export function neighborhoodOf(alone: readonly Result[]): (own: Result) => Result {
  if (alone.length < 2) return (own) => own;
  const members = flatMap(alone, ({ inventory, request }) =>
    inventory.objects.map((object) => [object, request.name] as const),
  );
  const [appOf, lastAppOf] = [new Map(members), new Map(members.map(([{ id }, name]) => [id, name]))];
  const [entangled, near] = [entangledAmong(alone), objectsNear(alone)];
  return (own) => {
    const others = entangled.has(own) ? near(own) : [];
    const beside = others.length > 0 ? withCollisionsAcross(judgeWithNeighbors(own, others, appOf), appOf) : own;
    return withFindings(beside, duplicatesAcross(own, lastAppOf));
  };
}
