import { isDeepStrictEqual } from 'node:util';
import { flatMap, groupBy } from '../collections.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import { withValues } from '../manifests/value.ts';
import { harmKey, type Harm } from '../replay/harm.ts';
import { replay } from '../replay/replay.ts';
import type { Context } from '../rules/context.ts';
import type { Decision } from '../rules/index.ts';
import { isCarriedOut, type Edit, type Rewrite } from '../rules/rule.ts';
import { isWaived } from '../rules/waivers.ts';
import { verifyReach } from './verify.ts';

/** One rewrite's decisions, and what it saw when it made them. */
export interface Step {
  rewrite: Rewrite<Decision>;
  context: Context;
  decisions: readonly Decision[];
  /** What its first proposals would have broken. */
  harms: readonly Harm[];
  /** Earlier copies of an edited object that differ from it, and so could not be given its edits. */
  conflicts: readonly KubeObject[];
}

interface Output {
  objects: readonly KubeObject[];
  inventory: Inventory;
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

function decisionsOf(rewrite: Rewrite<Decision>, context: Context, blocked: ReadonlyMap<string, Harm>): Decision[] {
  const { waivedBy } = rewrite;
  return rewrite.decide(context).map((each) => {
    if (waivedBy && isWaived(each.object, waivedBy, context.settings)) return { ...each, isWaived: true };
    const droppedFor = blocked.size > 0 && each.edits?.map(({ object }) => blocked.get(object.id)).find(Boolean);
    return droppedFor ? { ...each, droppedFor } : each;
  });
}

/**
 * Runs one rewrite. Nothing that it proposes reaches the output without passing the replay. It is told what that finds,
 * and decides again. If it then does the same harm, its decisions on that object are dropped.
 */
export function runStep(
  rewrite: Rewrite<Decision>,
  start: Context,
  objects: readonly KubeObject[],
  index: (objects: readonly KubeObject[]) => Inventory,
): { step: Step; output: Output } {
  const before = start.inventory;
  const [told, blocked] = [new Map<string, Harm>(), new Map<string, Harm>()];
  for (;;) {
    const harms = [...told.values()];
    const context = { ...start, harms: groupBy(harms, ({ object }) => object.id) };
    const decisions = decisionsOf(rewrite, context, blocked);
    const active = decisions.filter(isCarriedOut);
    const edits = flatMap(active, (each) => each.edits ?? []);
    const written = edits.filter(({ value }) => value !== undefined);
    const conflicts: KubeObject[] = [];
    const edited = written.length > 0 ? applyEdits(objects, written, conflicts) : objects;
    const after = edited === objects ? before : index(edited);
    const caused = replay({ edits, before, after, isRequested: rewrite.isRequested }, context);
    if (caused.length === 0) {
      if (after !== before && !rewrite.isRequested) verifyReach(active, before, after);
      return { step: { rewrite, context, decisions, harms, conflicts }, output: { objects: edited, inventory: after } };
    }
    for (const harm of caused.filter((each) => told.has(harmKey(each)))) blocked.set(harm.object.id, harm);
    for (const harm of caused) told.set(harmKey(harm), harm);
  }
}
