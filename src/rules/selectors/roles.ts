import type { SelectorLocation } from '../../kubernetes/selectors/locations.ts';
import { needsLabel } from '../../kubernetes/selectors/query.ts';
import { selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import { programOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { byProgram, jobsIn } from './collisions.ts';
import type { Evidence } from './decisions.ts';
import { ALL_EVIDENCE, namesake, type Owner } from './owners.ts';
import { possibleVariants } from './variants.ts';

/** One selector that may be too wide, as a role's row sees it. */
export interface Case {
  selector: Selector;
  /** Those whose pods it reaches, directly or through their Services. */
  workloads: readonly Workload[];
  isScaffold: boolean;
  /** It also reaches Services whose pods are not in the input. */
  hasUnknownPods: boolean;
  /** Whether each of these has a selector like this one to itself. */
  eachHasItsOwn: (workloads: readonly Workload[]) => boolean;
  /** Whether a Service over the same pods sends its requests to all of these. */
  shareAService: (workloads: readonly Workload[]) => boolean;
  /** Whether it is deployed narrowed to this one, and none of the others may have come since. */
  isSettledOn: (workload: Workload) => boolean;
}

export interface Role {
  /** What goes wrong while it reaches pods that are not its own. */
  harm: string;
  /** What may show its owner, beside the `targets` annotation. */
  evidence: readonly Evidence[];
  /** Whether an owner that was found by this evidence is sure enough to narrow to. */
  trusts: (of: Case, evidence: Evidence) => boolean;
  /** What comes of having no such owner. `blocking` refuses the sync, if the selector is scaffold and can be edited. */
  unowned: (of: Case) => 'nothing' | 'variants' | 'reported' | 'blocking';
  /** Those that stay under it beside its owner. */
  sharers?: (of: Case, owner: Owner) => readonly Workload[];
  /** It is narrowed even where its owner collides with none of the others. */
  needsNoCollision?: true;
  /** Though left wide, it is reported if it serves a webhook or takes in Jobs. */
  reportsBreadth?: true;
  /** Where it reaches just its declared `targets`, only scaffold labels are a reason to narrow it. */
  restsOnTargets?: true;
}

const isClusterWide = ({ selector }: Case): boolean => selector.scope === 'any';
const isNamedAfterOne = ({ selector, workloads }: Case): boolean => namesake(selector.object, workloads) !== undefined;

const usual: Role = {
  harm: 'it acts on foreign pods',
  evidence: ALL_EVIDENCE,
  // A selector over all namespaces is mostly meant for pods that are not in the input.
  trusts: (of, evidence) => !isClusterWide(of) || isNamedAfterOne(of) || (of.isScaffold && evidence !== 'sole match'),
  unowned: (of) => (!isClusterWide(of) ? 'blocking' : of.workloads.length > 1 ? 'reported' : 'nothing'),
};

const ROLE_ROWS: Readonly<Record<SelectorLocation['role'], Role>> = {
  controller: {
    ...usual,
    harm: "logs and exec pick the wrong pod, and one workload can adopt the other's orphans",
  },
  service: {
    ...usual,
    harm: 'requests reach the wrong pod',
    reportsBreadth: true,
    // Variants of one program are taken for a canary. A name is too little to take even a possible one out.
    sharers: (of, { workload, evidence }) => {
      const { selector, workloads } = of;
      if (of.isScaffold) return [workload];
      const variants =
        evidence === 'serviceName' || of.isSettledOn(workload)
          ? (byProgram(workloads).get(programOf(workload)) ?? [])
          : possibleVariants(selector.object, workload, workloads);
      return variants.length > 1 && !of.eachHasItsOwn(variants) ? variants : [workload];
    },
    unowned: (of) => {
      if (isClusterWide(of)) return usual.unowned(of);
      if (!of.isScaffold && byProgram(of.workloads).size === 1) return of.workloads.length > 1 ? 'variants' : 'nothing';
      // With only Jobs under it, the pods that it is meant for may not be in the input.
      return jobsIn(of.workloads).length === of.workloads.length ? 'reported' : 'blocking';
    },
  },
  budget: {
    ...usual,
    harm: 'the budget counts foreign pods, so drains block or evict too many',
    reportsBreadth: true,
    // Variants that serve the same requests are rightly counted together, and one that is left out has no budget.
    sharers: (of, { workload }) => {
      const variants = of.isScaffold ? [] : possibleVariants(of.selector.object, workload, of.workloads);
      return variants.length > 1 && of.shareAService(variants) && !of.eachHasItsOwn(variants) ? variants : [workload];
    },
  },
  monitor: { ...usual, harm: 'the wrong pods are scraped under its name' },
  placement: {
    ...usual,
    harm: 'the scheduler counts foreign pods',
    unowned: (of) => (isClusterWide(of) ? 'nothing' : 'blocking'),
  },
  // Narrowing a policy takes it off the other pods.
  subject: {
    harm: 'the policy applies to foreign pods',
    evidence: ['name'],
    trusts: (of) => of.isScaffold || of.eachHasItsOwn(of.workloads),
    unowned: () => 'nothing',
    needsNoCollision: true,
  },
  // The callers are often in other applications.
  peer: { ...usual, harm: 'foreign pods are let through', evidence: [], unowned: () => 'nothing' },
  // One that only shuts some pods out, as an injector's does, is meant for all the others.
  other: {
    ...usual,
    unowned: (of) => (of.selector.query.requirements.some(needsLabel) ? usual.unowned(of) : 'nothing'),
  },
};

/** Services whose pods are not in the input may be what such a selector is for. */
const OVER_SERVICES: Omit<Role, 'harm' | 'evidence'> = {
  trusts: (of) =>
    isNamedAfterOne(of) ? of.isScaffold || !of.hasUnknownPods : !of.hasUnknownPods && !isClusterWide(of),
  unowned: (of) =>
    of.selector.location.role !== 'monitor' || of.hasUnknownPods || isClusterWide(of) ? 'nothing' : 'blocking',
  restsOnTargets: true,
};

export function roleOf(selector: Selector): Role {
  const { role } = selector.location;
  if (!selectsServices(selector)) return ROLE_ROWS[role];
  return { ...OVER_SERVICES, harm: ROLE_ROWS[role].harm, evidence: role === 'monitor' ? ALL_EVIDENCE : [] };
}
