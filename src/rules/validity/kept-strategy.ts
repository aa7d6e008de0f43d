// An apply merges. So the deployed rollingUpdate may outlive a switch to a strategy that forbids it.
import { flatMap } from '../../collections.ts';
import { isFromServer, lastApplied } from '../../kubernetes/immutability/applied.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { entriesOf, isServerSide, managedFieldsOf } from '../../kubernetes/managed-fields.ts';
import { applyWayOf, isHook, recreationOf, type ApplyWay } from '../../kubernetes/sync-markers.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import {
  child,
  isMapping,
  parsePath,
  toJson,
  valueAt,
  withValue,
  type Path,
  type Value,
} from '../../manifests/value.ts';
import { shellWord } from '../../shell.ts';
import type { Context, Host } from '../context.ts';
import { recreationCostOf } from '../kinds.ts';
import { whenRejected } from '../phrases.ts';
import { finding, withTodo, type Check, type Finding } from '../rule.ts';
import { isSent } from './applied.ts';

interface Strategy {
  type: string;
  path: string;
  /** The strategy's type that forbids rollingUpdate. */
  other: string;
  /** The types, as written, with which the server adds a rollingUpdate. */
  defaultedFor: readonly string[];
  /** What the server fills into it. */
  defaults: readonly string[];
  /** Client-side apply drops the strategy's keys that the manifest lacks. */
  retainsKeys?: true;
}

/** A DaemonSet may have rollingUpdate beside OnDelete. */
export const STRATEGIES: readonly Strategy[] = [
  {
    ...{ type: 'Deployment.apps', path: 'spec.strategy', other: 'Recreate' },
    ...{ defaultedFor: ['', 'RollingUpdate'], defaults: ['maxSurge', 'maxUnavailable'], retainsKeys: true },
  },
  {
    type: 'StatefulSet.apps',
    path: 'spec.updateStrategy',
    other: 'OnDelete',
    defaultedFor: [''],
    defaults: ['partition'],
  },
];

interface Switch {
  strategy: Strategy;
  object: KubeObject;
  deployed: KubeObject;
  /** Of rollingUpdate. */
  path: Path;
  /** The manifest has `rollingUpdate: null`. */
  isNulled: boolean;
}

function switchOf(strategy: Strategy, object: KubeObject, context: Context): Switch | undefined {
  const { baseline, host } = context;
  const at = parsePath(strategy.path);
  const path = [...at, 'rollingUpdate'];
  const written = valueAt(object.body, path);
  if (valueAt(object.body, [...at, 'type']) !== strategy.other || (written ?? null) !== null) return undefined;
  // A lock does not record strategies.
  const deployed = baseline?.snapshot.isAbridged ? undefined : baseline?.deployed(object);
  if (!deployed || isHook(object, host) || isSent(object, context, at) === false) return undefined;
  const before = valueAt(deployed.body, at);
  const type = child(before, 'type') ?? '';
  const isDefaulted =
    !isFromServer(deployed) && !isOpaque(before) && strategy.defaultedFor.some((each) => each === type);
  const hasIt = type !== strategy.other && (isDefaulted || isMapping(child(before, 'rollingUpdate')));
  return hasIt ? { strategy, object, deployed, path, isNulled: written === null } : undefined;
}

/** It goes if the applier alone had set it. A null does not clear it, and even keeps what the server added. */
function survivesOnServer({ strategy, deployed, path, isNulled }: Switch, { appliedBy }: Host): boolean | 'unknown' {
  const leavesDefaults = (set: Value | undefined, prefix: string): boolean =>
    isNulled && strategy.defaults.some((key) => child(set, prefix + key) === undefined);
  const entries = managedFieldsOf(deployed);
  if (entries.length === 0) {
    const written = valueAt(deployed.body, path);
    return isFromServer(deployed) ? 'unknown' : !isMapping(written) || leavesDefaults(written, '');
  }
  const ownedBy = (entry: Value): Value | undefined => valueAt(entry, ['fieldsV1', ...path.map((step) => `f:${step}`)]);
  const [owner, second] = entries.filter(ownedBy);
  if (!owner) return true;
  const isOwn = isServerSide(owner) && (!appliedBy || entriesOf(appliedBy, deployed).includes(owner));
  if (isOwn && !second) return leavesDefaults(ownedBy(owner), 'f:');
  // Argo CD and Helm may first take over what was applied client-side. Flux does so only after its dry run.
  return appliedBy === 'flux' || 'unknown';
}

function survivesOnClient({ strategy, deployed, path, isNulled }: Switch, { appliedBy }: Host): boolean | 'unknown' {
  if (strategy.retainsKeys || isNulled) return false;
  // Helm keeps what it applied last in its release.
  const applied = !isFromServer(deployed) ? deployed.body : appliedBy === 'helm' ? undefined : lastApplied(deployed);
  return applied ? !isMapping(valueAt(applied, path)) : 'unknown';
}

interface Kept extends Switch {
  /** The ways of applying, of those that the host may use, under which it is or may be kept. */
  ways: readonly ApplyWay[];
  outcome: 'rejected' | 'recreated' | 'depends';
  marker?: string;
}

function decide(strategy: Strategy, object: KubeObject, context: Context): Kept | undefined {
  const change = switchOf(strategy, object, context);
  if (!change) return undefined;
  const { baseline, host } = context;
  const survives = (way: ApplyWay): boolean | 'unknown' =>
    way !== 'replace' && (way === 'server-side' ? survivesOnServer : survivesOnClient)(change, host);
  const way = applyWayOf(object, change.deployed, host);
  const ways = (way ? [way] : (['server-side', 'client-side'] as const)).filter(survives);
  if (ways.length === 0) return undefined;
  const marker = recreationOf(object, change.deployed, host)?.marker ?? host.forcedBy;
  if (marker !== undefined) return { ...change, ways, outcome: 'recreated', marker };
  // Anything but the cluster may not show that somebody has cleared it by hand.
  const isSure =
    baseline?.snapshot.isLive &&
    baseline.counterpart(object)?.certain &&
    (host.appliedBy !== 'helm' || host.helm) &&
    isSent(object, context, change.path) === true &&
    way !== undefined &&
    survives(way) === true;
  return { ...change, ways, outcome: isSure ? 'rejected' : 'depends' };
}

export function hasRejectedSwitch(object: KubeObject, context: Context): boolean {
  return STRATEGIES.some((each) => each.type === object.type && decide(each, object, context)?.outcome === 'rejected');
}

function describe({ strategy, object, path, ways, outcome, marker }: Kept, { host }: Context): Finding {
  const how = ways.length > 1 ? 'An apply' : ways[0] === 'server-side' ? 'Server-side apply' : 'Client-side apply';
  const cost = {
    rejected: `${how} keeps that, so the API server would reject the object ${whenRejected(host)}`,
    depends: `${how} may keep that, and the API server then rejects the object`,
    recreated: `${how} may keep that, and by ${marker} the object is then recreated: ${recreationCostOf(object).cost}`,
  }[outcome];
  const at = path.slice(0, -1);
  const patch = toJson(withValue({}, at, { type: strategy.other, rollingUpdate: null }));
  const target = [object.kind.toLowerCase(), object.name, '-n', object.namespace].map(shellWord).join(' ');
  const found = finding(
    'conflicting-fields',
    outcome === 'rejected' ? 'error' : 'warning',
    { object, path: [...at, 'type'] },
    { problem: `Its strategy becomes ${strategy.other}, and the deployed one has a rollingUpdate.`, cost: `${cost}.` },
  );
  const command = `kubectl patch ${target} --type merge -p '${patch}'`;
  return withTodo(found, { lead: 'Switch the live object first, which restarts no pod:', command });
}

export const checkKeptStrategies: Check = (context) =>
  flatMap(context.baseline ? STRATEGIES : [], (strategy) =>
    flatMap(context.inventory.ownOfType(strategy.type), (object) => {
      const kept = decide(strategy, object, context);
      return kept ? [describe(kept, context)] : [];
    }),
  );
