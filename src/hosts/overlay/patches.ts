import { CannotRun } from '../../errors.ts';
import { escapeRegExp } from '../../globs.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { renderBlock, renderFlow } from '../../manifests/render.ts';
import { isMapping, valueAt, withValues } from '../../manifests/value.ts';
import type { Patch } from '../../render/wrapper.ts';
import { firstDifference, objectChanges, type Change } from './changes.ts';

/** What a host adds to every name. Targets match with and without it, so the overlay also works alone. */
export interface Affixes {
  namePrefix?: string;
  nameSuffix?: string;
  /** Labels that it puts on every object after the patches, so that an object may have no map of labels before. */
  laterLabels?: readonly string[];
  /** The base gains no keys under these patches. That spares merge patches, for which kustomize loads a large schema. */
  isForOneRevision?: true;
}

const MAX_ROUNDS = 5;

/** Every part of a target is a regular expression. */
function namePattern(name: string, { namePrefix = '', nameSuffix = '' }: Affixes): string {
  if (!name.startsWith(namePrefix) || !name.endsWith(nameSuffix)) return escapeRegExp(name);
  const optional = (affix: string): string => affix && `(${escapeRegExp(affix)})?`;
  const stem = name.slice(namePrefix.length, name.length - nameSuffix.length);
  return optional(namePrefix) + escapeRegExp(stem) + optional(nameSuffix);
}

/** No narrower than it has to be, so that it still matches when the application moves to another namespace. */
function targetOf(object: KubeObject, all: readonly KubeObject[], affixes: Affixes): Patch['target'] {
  const sameKind = all.filter(({ kind }) => kind === object.kind);
  const group = object.apiVersion.split('/').at(-2) ?? '';
  return {
    // An empty group would match every group.
    ...(sameKind.some(({ type }) => type !== object.type) && { group: escapeRegExp(group) || '^$' }),
    kind: object.kind,
    name: namePattern(object.name, affixes),
    ...(sameKind.some(({ name, namespace }) => name === object.name && namespace !== object.namespace) && {
      namespace: escapeRegExp(valueAt(object.body, ['metadata', 'namespace']) ? object.namespace : 'default'),
    }),
  };
}

function operationFor({ path, value }: Change): string {
  const pointer = path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
  // On a key, `add` sets it whether or not it is there. On a list it inserts.
  const op = value === undefined ? 'remove' : typeof path.at(-1) === 'number' ? 'replace' : 'add';
  return `- ${renderFlow({ op, path: pointer, ...(value !== undefined && { value }) })}\n`;
}

function mergePatchFor({ apiVersion, kind, name }: KubeObject, changes: readonly Change[]): string {
  const patch = withValues({ apiVersion, kind, metadata: { name } }, changes);
  return `${renderBlock(patch).join('\n')}\n`;
}

/** An operation can only add a new map whole, which would wipe out keys that the base gains later. */
function needsMerge({ path, value }: Change): boolean {
  return isMapping(value) && path.every((step) => typeof step === 'string');
}

/** What `managedByLabel` adds, last of all. */
const isKustomizes = (key: string, value: string): boolean =>
  key === 'app.kubernetes.io/managed-by' && value.startsWith('kustomize-');

function changedObjects(built: readonly KubeObject[], wanted: readonly KubeObject[]): Map<KubeObject, Change[]> {
  const byId = new Map(built.map((object) => [object.id, object]));
  const all = wanted.map((object) => [object, objectChanges(byId.get(object.id) ?? object, object)] as const);
  return new Map(all.filter(([, changes]) => changes.length > 0));
}

export function patchesBetween(
  from: readonly KubeObject[],
  wanted: readonly KubeObject[],
  affixes: Affixes = {},
  mayMerge: (object: KubeObject) => boolean = () => true,
): Patch[] {
  const byId = new Map(from.map((object) => [object.id, object]));
  return [...changedObjects(from, wanted)].flatMap(([object, changes]) => {
    const labels = [...(byId.get(object.id)?.labels ?? [])];
    const mayLackMap =
      labels.length > 0 &&
      labels.every(([key, value]) => affixes.laterLabels?.includes(key) || isKustomizes(key, value));
    const isNewLabel = ({ path }: Change): boolean => mayLackMap && path[0] === 'metadata' && path[1] === 'labels';
    const merged = mayMerge(object)
      ? changes.filter((each) => (needsMerge(each) && !affixes.isForOneRevision) || isNewLabel(each))
      : [];
    const operations = changes.filter((change) => !merged.includes(change)).map(operationFor);
    return [merged.length > 0 ? mergePatchFor(object, merged) : '', operations.join('')]
      .filter(Boolean)
      .map((patch) => ({ target: targetOf(object, wanted, affixes), patch }));
  });
}

/**
 * Patches with which `build` gives exactly the wanted objects. A target also matches the name that
 * an object had in its base, so the patch for `web` lands on `canary-web` too: later rounds undo that.
 */
export async function fitPatches(
  before: readonly KubeObject[],
  wanted: readonly KubeObject[],
  build: (patches: readonly Patch[]) => Promise<readonly KubeObject[]>,
  affixes: Affixes = {},
): Promise<Patch[]> {
  let patches = patchesBetween(before, wanted, affixes);
  for (let round = 1; ; round++) {
    const built = await build(patches);
    const difference = firstDifference(built, wanted);
    if (difference === undefined) return patches;
    const wrong = changedObjects(built, wanted);
    if (wrong.size === 0 || round === MAX_ROUNDS)
      throw new CannotRun(`no kustomize patch gives the checked manifests: ${difference}`);
    // A merge also drops nulls and repeated list items elsewhere in its object, so that is ruled out first.
    patches =
      round === 1
        ? patchesBetween(before, wanted, affixes, (object) => !wrong.has(object))
        : [...patches, ...patchesBetween(built, wanted, {}, () => false)];
  }
}
