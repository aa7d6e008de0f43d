import { flatMap, memoize } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { webhooksIn } from '../kubernetes/references.ts';
import { holds, type Requirement } from '../kubernetes/selectors/query.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import { valueAt } from '../manifests/value.ts';
import type { Context, Settings } from '../rules/context.ts';
import type { Finding } from '../rules/rule.ts';
import { additionForPods } from '../rules/selectors/additions.ts';
import { isScaffold, setOf } from '../rules/selectors/collisions.ts';
import { mayNarrow } from '../rules/selectors/exemptions.ts';
import { chooseIdentities, type Identities } from '../rules/selectors/identity.ts';
import { Intents, type Intent } from './intent.ts';
import { isJudged } from './kinds.ts';
import { isReady, RunningInventory, type Pod, type PodsByWorkload } from './running.ts';
import { wiringIn } from './wiring.ts';

/** Where thousands of workloads collide, each of their Services would list them all. */
const MAX_STRANGERS = 20;

/** Worst first. An `idle-service` has wrong endpoints, of which none is ready. */
const IMPACTS = ['webhook', 'service', 'idle-service', 'budget', 'policy'] as const;

/** What comes next in narrowing a selector to its owners. */
type NextStep =
  | { type: 'narrow'; requirements: readonly Requirement[] }
  /** Their templates have the label, and only some of their pods. */
  | { type: 'await-rollout'; requirements: readonly Requirement[]; labelled: number; pods: number }
  | { type: 'label-pods'; requirements?: readonly Requirement[] }
  /** They have no pods under it, so narrowing it would leave it none. */
  | { type: 'start-owner' };

/** A selector that acts on the wrong pods now. With no owner, all its pods are in doubt and count as strangers'. */
export type Fault = {
  selector: Selector;
  impact: (typeof IMPACTS)[number];
  /** The webhook configuration or APIService that calls it. */
  caller?: KubeObject;
  pods: { reached: number; wrong: number; ready: number; workloads: number };
  /** The first of the workloads that the wrong pods are of. */
  strangers: readonly { workload: Workload; pods: number }[];
} & ((Extract<Intent, { type: 'meant' }> & { next: NextStep }) | Extract<Intent, { type: 'unowned' }>);

export interface Judgement {
  /** Worst first. */
  faults: readonly Fault[];
  /** Expressions whose reach is not worked out. */
  unjudged: readonly Selector[];
  /** What selects no pods, or names a port that they lack. */
  wiring: readonly Finding[];
  counts: { selectors: number; workloads: number; pods: number };
}

interface Scan {
  context: Context;
  inventory: RunningInventory;
  identities: Identities;
  intents: Intents;
}

const NO_NEW_LABELS: Identities = { decisions: [], labels: new Map(), unlabelled: new Set(), restarted: new Set() };

const readyIn = memoize((pods: readonly Pod[]) => pods.filter(isReady).length);
const workloadsIn = memoize((pods: PodsByWorkload) => [...pods.keys()]);

function nextStep(selector: Selector, owners: readonly Workload[], under: PodsByWorkload, scan: Scan): NextStep {
  const pods = flatMap(owners, (owner) => under.get(owner) ?? []);
  if (pods.length === 0) return { type: 'start-owner' };
  // What the rules would add, were the owners declared.
  const declared = {
    object: selector.object,
    selector,
    owners,
    targets: owners,
    evidence: 'targets annotation',
  } as const;
  const mayUseAny =
    !isScaffold(selector.query, scan.context.settings) || !scan.identities.labels.has(owners[0] as Workload);
  const options = [scan.identities, ...(mayUseAny ? [NO_NEW_LABELS] : [])].flatMap(
    (identities) => additionForPods(declared, identities, scan.context) ?? [],
  );
  const meet = (requirements: readonly Requirement[]) => (each: Pod | Workload) =>
    requirements.every((requirement) => holds(requirement, each.labels));
  const { requirements } = options.find((each) => owners.every(meet(each.requirements))) ?? {};
  if (!requirements) return { type: 'label-pods', requirements: options[0]?.requirements };
  const labelled = pods.filter(meet(requirements)).length;
  return labelled === pods.length
    ? { type: 'narrow', requirements }
    : { type: 'await-rollout', requirements, labelled, pods: pods.length };
}

function impactOf({ object, location }: Selector, ready: number, caller?: KubeObject): Fault['impact'] {
  if (location.role !== 'service') return location.role === 'budget' ? 'budget' : 'policy';
  if (ready === 0 && valueAt(object.body, ['spec', 'publishNotReadyAddresses']) !== true) return 'idle-service';
  return caller ? 'webhook' : 'service';
}

function faultOf(selector: Selector, scan: Scan): Fault[] {
  const { context, inventory, intents } = scan;
  const isOpen = selector.query.requirements.length > 0 && mayNarrow(selector.object, context);
  if (!isOpen || inventory.reach(selector).length < 2) return [];
  const under = inventory.podsUnder(selector);
  const intent = under.size > 0 && intents.of(selector, workloadsIn(under));
  if (!intent) return [];
  const owners = setOf(intent.type === 'meant' ? intent.owners : []);
  const pods = { reached: 0, wrong: 0, ready: 0, workloads: 0 };
  const strangers: { workload: Workload; pods: number }[] = [];
  under.forEach((own, workload) => {
    pods.reached += own.length;
    if (owners.has(workload)) return;
    pods.wrong += own.length;
    pods.ready += readyIn(own);
    if (++pods.workloads <= MAX_STRANGERS) strangers.push({ workload, pods: own.length });
  });
  if (pods.wrong === 0) return [];
  const [caller] = webhooksIn(inventory).get(selector.object.id) ?? [];
  const facts = { selector, impact: impactOf(selector, pods.ready, caller), caller, pods, strangers };
  return [
    intent.type === 'meant'
      ? { ...facts, ...intent, next: nextStep(selector, intent.owners, under, scan) }
      : { ...facts, ...intent },
  ];
}

/** By impact, then what is sure before what is in doubt, then by the share of wrong pods. */
function compareFaults(a: Fault, b: Fault): number {
  const share = ({ pods }: Fault): number => pods.wrong / pods.reached;
  return (
    IMPACTS.indexOf(a.impact) - IMPACTS.indexOf(b.impact) ||
    Number(a.type === 'unowned') - Number(b.type === 'unowned') ||
    share(b) - share(a)
  );
}

/** Finds the Services, budgets and policies that act on the wrong pods, or on none. No I/O. */
export function judgeCluster(objects: readonly KubeObject[], settings: Settings): Judgement {
  const inventory = new RunningInventory(objects, settings.locations);
  const context: Context = { inventory, input: inventory, settings: { ...settings, all: false }, host: {} };
  const identities = chooseIdentities(context, [], new Set());
  const scan = { context, inventory, identities, intents: new Intents(context, identities) };
  const selectors = inventory.selectors.filter(({ location }) => isJudged(location));
  const pods = inventory.running.items;
  return {
    faults: flatMap(selectors, (selector) => faultOf(selector, scan)).sort(compareFaults),
    unjudged: selectors.filter(({ opaque, location }) => opaque !== undefined && location.role !== 'peer'),
    wiring: wiringIn(inventory, context),
    counts: {
      selectors: selectors.length,
      workloads: new Set(pods.map(({ workload }) => workload)).size,
      pods: pods.length,
    },
  };
}
