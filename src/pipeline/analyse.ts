import { isDeepStrictEqual } from 'node:util';
import { Baseline, type Snapshot } from '../baseline/baseline.ts';
import { clusterNetworks, type ClusterNetwork } from '../cluster-api/rules/cluster-networks.ts';
import { flatMap, groupBy } from '../collections.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import { withValues } from '../manifests/value.ts';
import type { Context, Host, Settings } from '../rules/context.ts';
import { gate, type GateDecision } from '../rules/gate/gate.ts';
import { REWRITES, type Decision } from '../rules/index.ts';
import type { Edit, Rewrite } from '../rules/rule.ts';
import { isWaived } from '../rules/waivers.ts';
import { verifyReach } from './verify.ts';

/** One application's objects, and all that bears on them. */
export interface Request {
  /** The application's, for reports. */
  name: string;
  objects: readonly KubeObject[];
  settings: Settings;
  host: Host;
  /** Absent when nothing says what is deployed. */
  deployed?: Snapshot;
  neighbors?: readonly KubeObject[];
}

/** One rewrite's decisions, and what it saw when it made them. */
interface Step {
  rewrite: Rewrite<Decision>;
  context: Context;
  decisions: readonly Decision[];
}

/** As a context, it has the output in `inventory`. */
export interface Analysis extends Context {
  request: Request;
  /** The input, indexed. */
  input: Inventory;
  /** The output, in the input's order. An object that needs no edit is the very same one. */
  objects: readonly KubeObject[];
  steps: readonly Step[];
  decisions: readonly Decision[];
  /** Earlier copies of an edited object that differ from it, and so could not be given its edits. */
  conflicts: readonly KubeObject[];
  networks: readonly ClusterNetwork[];
  gate: readonly GateDecision[];
}

/** Rules see the last copy of an object. Earlier copies get the same edits, if they are the same object. */
function applyEdits(objects: readonly KubeObject[], edits: readonly Edit[], conflicts: KubeObject[]): KubeObject[] {
  const byId = groupBy(edits, ({ object }) => (object.generated ? object : object.id));
  const content = ({ body }: KubeObject): unknown => ({ ...body, metadata: undefined });
  return objects.map((object) => {
    const own = byId.get(object.generated ? object : object.id);
    if (!own?.[0]) return object;
    if (own[0].object === object || isDeepStrictEqual(content(own[0].object), content(object)))
      return toObject(withValues(object.body, own), object.origin, object.namespace);
    conflicts.push(object);
    return object;
  });
}

/** Index, rewrite, verify, gate. It works on objects alone: no text, and no I/O. */
export function analyse(request: Request, rewrites = REWRITES): Analysis {
  const { settings, host, deployed, neighbors = [] } = request;
  const index = (objects: readonly KubeObject[]): Inventory => new Inventory(objects, neighbors, settings.locations);
  const baseline = deployed && new Baseline(deployed, request.objects, settings.locations);
  const input = index(request.objects);
  const steps: Step[] = [];
  const conflicts: KubeObject[] = [];
  let [objects, context]: [readonly KubeObject[], Context] = [
    request.objects,
    { inventory: input, baseline, settings, host },
  ];
  for (const rewrite of rewrites) {
    const { waivedBy } = rewrite;
    const decisions = rewrite
      .decide(context)
      .map((each) => (waivedBy && isWaived(each.object, waivedBy, settings) ? { ...each, isWaived: true } : each));
    steps.push({ rewrite, context, decisions });
    const active = decisions.filter((each) => !each.isWaived);
    const edits = flatMap(active, (each) => each.edits ?? []);
    if (edits.length === 0) continue;
    objects = applyEdits(objects, edits, conflicts);
    const inventory = index(objects);
    if (!rewrite.isRequested) verifyReach(active, context.inventory, inventory);
    context = { ...context, inventory };
  }
  const decisions = steps.flatMap((step) => step.decisions);
  const compared = { networks: clusterNetworks(context), gate: gate(context, input) };
  return { ...context, ...compared, request, input, objects, steps, decisions, conflicts };
}
