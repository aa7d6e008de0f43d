import { ifLegible } from '../errors.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { Field } from '../manifests/field.ts';
import { ENDPOINT_FIELD, NETWORK_SWITCHES, NETWORK_TRAITS, type NetworkTraits } from './network-fields.ts';
import { findOverlaps, overlapKey, type Overlap } from './overlaps.ts';
import { located, partsInSight, type Part, type Parts, type View } from './parts.ts';
import { withPlaceholderDefaults } from './placeholder-defaults.ts';
import { isClassDefault, placeholdersAlong, providerRanges, readRanges, toRange, type Range } from './ranges.ts';
import {
  filledReference,
  findIn,
  LATER_REFERENCES,
  membersOf,
  NETWORK_REFERENCES,
  specOf,
  type Reference,
} from './references.ts';
import type { Spot } from './topology/spots.ts';
import { UNEVALUATED } from './topology/template.ts';
import { KUBEADM_CONTROL_PLANE, MACHINE } from './types.ts';
import { VIRTUAL_ROLES, virtualRanges } from './virtual-ranges.ts';

/** Something that was not compared. */
export type Gap =
  | { cause: 'placeholder' | 'unevaluated' | 'unreadable' | 'disagreement'; range: Range }
  | { cause: 'external' | 'unresolved'; spot: Spot }
  | { cause: 'missing'; reference: Reference }
  | { cause: 'unset'; roles: readonly Range['role'][] }
  | { cause: 'no-machines' };

export interface Network {
  ranges: Range[];
  /** Those that take part: a range that nothing reads is only checked for its form. */
  compared: Range[];
  overlaps: Overlap[];
  /** kubeadm's own ranges, where they differ from the Cluster's. */
  disagreements: Range[];
  /** The most telling first. */
  gaps: Gap[];
  /** The Cluster's class and its templates, as far as they are in sight. */
  sources: readonly KubeObject[];
}

/** Where objects are looked up. Each is taken from the first inventory that has it. */
export interface Sight {
  inventories: readonly [Inventory, ...Inventory[]];
  nodeCidrs: readonly string[];
  /** Those in which MachineDeployments and the like count. Default: all. */
  withMembersOf?: readonly Inventory[];
}

function machineAddresses(machine: KubeObject): Range[] {
  return fieldsOf(machine)
    .each('status.addresses[]')
    .filter((each) => /^(In|Ex)ternalIP$/.test(each.key('type').string() ?? ''))
    .map((each) => toRange('machines', each.key('address').string() ?? '', 'host', machine, each.path))
    .filter(({ state }) => state === 'written');
}

function traitsOf(parts: readonly Part[], cluster: KubeObject, controlPlaneType: string): NetworkTraits {
  const read = ({ type, spec }: { type: string; spec: Field }): NetworkTraits | undefined =>
    NETWORK_TRAITS[type]?.(spec);
  const all = parts.map(({ object }) => ifLegible(() => read(specOf(object))));
  // A managed control plane that is not in the input still has its kind's defaults.
  if (!parts.some(({ object }) => object.type === controlPlaneType))
    all.push(read({ type: controlPlaneType, spec: new Field(undefined, [], cluster.origin, '') }));
  return {
    unread: all.flatMap((each) => each?.unread ?? []),
    flat: all.some((each) => each?.flat),
    strictServices: all.some((each) => each?.strictServices),
  };
}

/** Where a patch that was not evaluated sets a field that decides which ranges count. */
function unevaluatedSwitches(object: KubeObject): Range[] {
  const { type, body } = object;
  // The topology controller keeps a control plane's own reference to its machines.
  const references = /ControlPlane\./.test(type) ? [] : (NETWORK_REFERENCES[type] ?? LATER_REFERENCES[type] ?? []);
  return [...(NETWORK_SWITCHES[type] ?? []), ...references.flatMap(({ path }) => [path, `${path}.name`])]
    .flatMap((path) => placeholdersAlong({ value: body.spec, path: ['spec'] }, path))
    .filter(([, text]) => text.includes(UNEVALUATED))
    .map(([path, text]) => toRange('machines', text, 'cidr', object, path));
}

function rangesIn({ object, made, isLater }: Part): Range[] {
  return [
    ...providerRanges(object, isLater),
    ...(made && !/(Cluster|ControlPlane)\./.test(object.type)
      ? []
      : readRanges({ ...ENDPOINT_FIELD, isLater }, fieldsOf(object).key('spec'), object)),
    ...(made ? unevaluatedSwitches(object) : []),
  ];
}

function gapsIn(
  { compared, disagreements }: Pick<Network, 'compared' | 'disagreements'>,
  { topology, missing }: Parts,
  { flat }: NetworkTraits,
  isDeclared: boolean,
): Gap[] {
  const has = (role: Range['role']): boolean => compared.some((range) => range.role === role);
  const unset = VIRTUAL_ROLES.filter((role) => !has(role) && !(role === 'pods' && flat));
  const gaps: (Gap | false | undefined)[] = [
    ...compared.map((range): Gap | false =>
      range.state === 'open'
        ? { cause: range.text.includes(UNEVALUATED) ? 'unevaluated' : 'placeholder', range }
        : range.state === 'unreadable' && { cause: 'unreadable', range },
    ),
    topology?.external && { cause: 'external', spot: topology.external.spot },
    !has('pods') && !has('services') && { cause: 'unset', roles: unset },
    // Whoever declares the machines' network answers for what is out of sight.
    ...(isDeclared ? [] : missing).map((reference): Gap => ({ cause: 'missing', reference })),
    ...(isDeclared ? [] : (topology?.unresolved ?? [])).map((spot): Gap => ({ cause: 'unresolved', spot })),
    !has('machines') && !has('vpc') && { cause: 'no-machines' },
    unset.length > 0 && { cause: 'unset', roles: unset },
    ...disagreements.map((range): Gap => ({ cause: 'disagreement', range })),
  ];
  return gaps.filter((gap) => gap !== false && gap !== undefined);
}

function networkIn(
  cluster: KubeObject,
  { inventories, nodeCidrs, withMembersOf = inventories }: Sight,
  view: View,
): Network {
  const members = withMembersOf
    .flatMap((inventory) => membersOf(cluster, inventory))
    .filter((member) => findIn(inventories, member.id) === member);
  const found = partsInSight(cluster, inventories, members, view);
  const { parts, topology } = found;
  const reference = filledReference(cluster, 'controlPlaneRef', inventories);
  const type = reference?.type ?? topology?.controlPlaneType ?? KUBEADM_CONTROL_PLANE;
  const traits = traitsOf(parts, cluster, type);
  const plane = parts.find(({ object, made }) => (made ? object.type === type : object.id === reference?.id));
  const { ranges: own, disagreements } = virtualRanges(view(cluster), {
    type,
    object: plane?.object,
    isLater: plane?.isLater ?? false,
    locate: (range) => (plane ? located(range, plane, topology) : range),
  });
  const running = inventories
    .flatMap((inventory) => membersOf(cluster, inventory))
    .filter((member) => member.type === MACHINE);
  const others = [
    ...parts
      .flatMap((part) => rangesIn(part).map((range) => located(range, part, topology)))
      .filter((range) => !(range.isHearsay && isClassDefault(range))),
    ...nodeCidrs.map((text) => toRange('machines', text, 'any')),
    ...running.flatMap(machineAddresses),
  ];
  const compared = [...own.filter(({ role }) => !traits.unread?.some((each) => each === role)), ...others];
  return {
    ranges: [...own, ...others],
    compared,
    overlaps: findOverlaps(compared, traits),
    disagreements,
    gaps: gapsIn({ compared, disagreements }, found, traits, nodeCidrs.length > 0),
    sources: topology?.sources ?? [],
  };
}

/** One Cluster's ranges and their overlaps, with those that its placeholders' defaults would bring. */
export function networkOf(cluster: KubeObject, sight: Sight): Network {
  const read = new Set<KubeObject>();
  const network = networkIn(cluster, sight, (object) => (read.add(object), object));
  if (network.gaps.length === 0 || [...read].every((object) => withPlaceholderDefaults(object) === object))
    return network;
  const known = new Set(network.overlaps.map(overlapKey));
  const byDefault = (ifLegible(() => networkIn(cluster, sight, withPlaceholderDefaults))?.overlaps ?? [])
    .filter((overlap) => !known.has(overlapKey(overlap)))
    .map((overlap): Overlap => ({ ...overlap, doubt: 'placeholder', isLater: true }));
  return { ...network, overlaps: [...network.overlaps, ...byDefault] };
}
