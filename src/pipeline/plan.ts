import { isDeepStrictEqual } from 'node:util';
import { groupBy } from '../collections.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import { withValue, type Value } from '../manifests/value.ts';
import { CHOSEN, DICTATED } from '../rules/index.ts';
import { finding, type Context, type Edit, type Finding, type Outcome, type Rewrite } from '../rules/rule.ts';

export interface Plan extends Outcome {
  /** The input's objects with the edits made, in the input's order. */
  objects: readonly KubeObject[];
  /** The input, indexed. */
  before: Inventory;
  /** After the dictated rewrites: every selector without an aim must still reach what it does here. */
  reference: Inventory;
  /** The edited objects, indexed. */
  after: Inventory;
}

function edited(object: KubeObject, edits: readonly Edit[]): KubeObject {
  const body = edits.reduce<Value | undefined>((value, edit) => withValue(value, edit.path, edit.value), object.body);
  return toObject(body as Value, object.origin, object.namespace);
}

/** Rules see the last copy of an object. Earlier copies get the same edits, if they are the same object. */
function applyEdits(objects: readonly KubeObject[], edits: readonly Edit[], findings: Finding[]): KubeObject[] {
  const byId = groupBy(edits, ({ object }) => (object.generated ? object : object.id));
  const content = ({ body }: KubeObject): unknown => ({ ...body, metadata: undefined });
  return objects.map((object) => {
    const own = byId.get(object.generated ? object : object.id);
    if (!own?.[0]) return object;
    if (own[0].object === object || isDeepStrictEqual(content(own[0].object), content(object)))
      return edited(object, own);
    findings.push(
      finding(
        'duplicate',
        'error',
        { object },
        'It needs an edit, but is in the input twice with different content.',
        'Remove one of the two.',
      ),
    );
    return object;
  });
}

/** Runs the rewrites in order, each on the objects as the earlier ones left them. */
export function planEdits(
  input: readonly KubeObject[],
  neighbors: readonly KubeObject[],
  context: Omit<Context, 'inventory'>,
  asWritten = false,
): Plan {
  const outcomes: Outcome[] = [];
  const index = (objects: readonly KubeObject[]): Inventory =>
    new Inventory(objects, neighbors, context.settings.locations);
  const before = index(input);
  let objects = input;
  let inventory: Inventory | undefined = before;
  const run = (rewrite: Rewrite): void => {
    const outcome = rewrite({ ...context, inventory: (inventory ??= index(objects)) });
    outcomes.push(outcome);
    if (outcome.edits.length === 0) return;
    objects = applyEdits(objects, outcome.edits, outcome.findings);
    inventory = undefined;
  };
  if (!asWritten) DICTATED.forEach(run);
  const reference = (inventory ??= index(objects));
  if (!asWritten) CHOSEN.forEach(run);
  return {
    objects,
    before,
    reference,
    after: inventory ?? index(objects),
    findings: outcomes.flatMap(({ findings }) => findings),
    edits: outcomes.flatMap(({ edits }) => edits),
    aims: outcomes.flatMap(({ aims }) => aims),
    attributions: outcomes.flatMap(({ attributions }) => attributions),
  };
}
