// Client-side apply, as kubectl, Argo CD and Helm 3 do it, put as a JSON merge patch.
import { isDeepStrictEqual } from 'node:util';
import { unique, words } from '../collections.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { child, isMapping, merged, toJson, without, type Mapping, type Value } from '../manifests/value.ts';

/** The groups whose lists merge item by item. In any other, as in a custom resource, a list is replaced. */
const STRATEGIC_GROUPS = ['', ...words('apps batch policy admissionregistration.k8s.io')];

/** By the list's name, the fields by which its items are told apart: the first that they have. */
const MERGE_KEYS = new Map<string, string[]>([
  ...words(`containers initContainers ephemeralContainers env volumes imagePullSecrets secrets resourceClaims
    schedulingGates webhooks matchConditions variables`).map((list): [string, string[]] => [list, ['name']]),
  ['ports', ['containerPort', 'port']],
  ['volumeMounts', ['mountPath']],
  ['volumeDevices', ['devicePath']],
  ['hostAliases', ['ip']],
  ['topologySpreadConstraints', ['topologyKey']],
  ['ownerReferences', ['uid']],
]);

/** These keep only the keys that the manifest has. */
const RETAINING = words('strategy volumes resourceClaims');

type Side = Value | undefined;

function mergeLists(name: string, applied: Side, wanted: Value[], live: Side): Value[] {
  const key = MERGE_KEYS.get(name)?.find((each) =>
    [wanted, live].flat().some((item) => child(item, each) !== undefined),
  );
  if (key === undefined || !Array.isArray(live)) return wanted;
  // A port may be there once for each protocol.
  const idOf = (item: Side): string => toJson([child(item, key) ?? null, child(item, 'protocol') ?? 'TCP']);
  const like = (list: Side, item: Value): Side => [list].flat().find((each) => idOf(each) === idOf(item));
  return [
    ...wanted.map((item) => merge(like(applied, item), item, like(live, item), true, name) ?? null),
    ...live.filter((item) => !like(wanted, item) && !like(applied, item)),
  ];
}

/** What was applied and is no longer wanted goes, and what others have set stays. */
function merge(applied: Side, wanted: Side, live: Side, isStrategic: boolean, name = ''): Side {
  if (wanted === undefined) return applied === undefined ? live : undefined;
  if (Array.isArray(wanted)) return isStrategic ? mergeLists(name, applied, wanted, live) : wanted;
  if (!isMapping(wanted)) return wanted ?? undefined;
  const before = isMapping(live) ? live : {};
  const mergeKeys = (keys: string[]): Mapping =>
    Object.fromEntries(
      keys
        .map(
          (key) => [key, merge(child(applied, key), child(wanted, key), child(before, key), isStrategic, key)] as const,
        )
        .filter(([, value]) => value !== undefined),
    );
  const all = mergeKeys(unique([...Object.keys(before), ...Object.keys(wanted)]));
  return isStrategic && RETAINING.includes(name) && !isDeepStrictEqual(all, before)
    ? mergeKeys(Object.keys(wanted))
    : all;
}

function patchBetween(from: Mapping, to: Mapping): Mapping {
  const changes = unique([...Object.keys(from), ...Object.keys(to)]).flatMap((key): [string, Value][] => {
    const [before, after] = [child(from, key), child(to, key)];
    if (isDeepStrictEqual(before ?? null, after ?? null)) return [];
    return [[key, isMapping(before) && isMapping(after) ? patchBetween(before, after) : (after ?? null)]];
  });
  return Object.fromEntries(changes);
}

/** `applied` is the manifest that was applied last, as far as that is known. */
export function clientSidePatch(applied: Side, wanted: Mapping, live: KubeObject): Mapping {
  const isStrategic = STRATEGIC_GROUPS.includes(groupOf(live.apiVersion));
  // The record of an apply is itself an annotation, and has fields that are not the manifest's to remove.
  const annotated = live.annotations.size > 0 ? merged({ metadata: { annotations: {} } }, wanted) : wanted;
  const removable = without(applied, 'status', 'metadata.namespace', 'metadata.creationTimestamp');
  return patchBetween(live.body, merge(removable, annotated, live.body, isStrategic) as Mapping);
}
