import { cached, groupBy, memoize, only, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { webhooksIn } from '../../kubernetes/references.ts';
import { formatQuery } from '../../kubernetes/selectors/query.ts';
import { isEditable, type Selector } from '../../kubernetes/selectors/selector.ts';
import { programOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { declaredTargets, TARGETS } from '../annotations.ts';
import { names } from '../phrases.ts';
import { finding, type Context, type Finding } from '../rule.ts';
import { collisionsAmong, isScaffold } from './collisions.ts';
import { consequenceOf } from './consequences.ts';
import type { Identities } from './identity.ts';
import { findOwner, governedBy, namesake, targetedIn, type Owner } from './owners.ts';

type Reach = readonly Workload[];

/** A selector that is to reach these workloads and no others. */
export interface Intent {
  selector: Selector;
  owners: Reach;
  evidence: string;
}

/** What to do about a follower: narrow it, say something, or neither. */
export type Verdict = Intent | Finding | undefined;

export const byProgram = memoize((reach: Reach) => groupBy(reach, programOf));
const jobsIn = memoize((reach: Reach) => reach.filter(({ kind }) => kind.runsToCompletion));

function describeReach(selector: Selector, reach: Reach, inventory: Inventory): string {
  return `The selector ${formatQuery(selector.query)} reaches ${names(reach)}: ${consequenceOf(selector, inventory)}.`;
}

export function unknownOwner(selector: Selector, reach: Reach, { inventory, settings }: Context): Finding {
  return finding(
    'unknown-owner',
    isScaffold(selector.query, settings) ? 'error' : 'warning',
    selector,
    `${describeReach(selector, reach, inventory)} Nothing says whose it is, and a guess could cut off its owner.`,
    `Name its owner, as in ${TARGETS}: ${names(reach.slice(0, 1))}, or list all that it is meant for.`,
  );
}

function takenForCanary(selector: Selector, reach: Reach): Finding {
  const message = `It is left over ${names(reach)}, which have one image and command and are taken for variants of one program.`;
  return finding('wide-selector', 'note', selector, message, `If it is meant for only one, name that in ${TARGETS}.`);
}

/** Decides, for each selector over pods, whether it is too wide and whose it is. */
export class FollowerJudge {
  private readonly inventory: Inventory;
  private readonly alike: ReadonlyMap<Reach, Selector[]>;
  private readonly rewritten: ReadonlySet<string>;
  private readonly namedOwners = new Map<Reach, Map<string, ReadonlySet<Workload>>>();
  private readonly eachHasOwn = new Map<ReadonlySet<Workload>, Map<Reach, boolean>>();

  constructor(
    private readonly context: Context,
    identities: Identities,
  ) {
    const { inventory } = context;
    this.inventory = inventory;
    this.alike = groupBy(inventory.selectors, (selector) => inventory.reach(selector));
    const controllers = [...identities.labels.keys()].flatMap((workload) => inventory.controllersOf(workload));
    this.rewritten = new Set(controllers.map(({ object, query }) => `${object.namespace} ${query.key}`));
  }

  /** Whether the selector is of a sort that is narrowed, once its owner is known. */
  isSuspect(selector: Selector, reach: Reach): boolean {
    if (selector.query.requirements.length === 0 || reach.length === 0) return false;
    const equalsRewritten = this.rewritten.has(`${reach[0]?.object.namespace} ${selector.query.key}`);
    return (
      isScaffold(selector.query, this.context.settings) ||
      equalsRewritten ||
      collisionsAmong(this.inventory)(reach).size > 0
    );
  }

  judge(selector: Selector): Verdict {
    const reach = this.inventory.reach(selector);
    const targeted = targetedIn(selector.object, reach, this.inventory);
    if (targeted.length > 0 && selector.query.requirements.length > 0)
      return this.follow(selector, targeted, 'targets annotation', reach);
    if (selector.location.role === 'peer') return undefined;
    if (!this.isSuspect(selector, reach)) return this.remarkOnDisjoint(selector, reach);
    if (selector.location.role === 'subject') return this.judgeSubject(selector, reach);
    const owner = findOwner(selector, reach, this.inventory);
    const scaffold = isScaffold(selector.query, this.context.settings);
    // A selector over all namespaces is mostly meant for pods that are not in the input.
    if (
      selector.scope === 'any' &&
      !(scaffold && owner && owner.evidence !== 'sole match') &&
      !(owner && namesake(selector.object, reach))
    ) {
      return reach.length > 1 && selector.location.role !== 'placement'
        ? { ...unknownOwner(selector, reach, this.context), severity: 'warning' }
        : undefined;
    }
    if (owner) return this.judgeOwned(selector, owner, reach, scaffold);
    if (selector.location.role === 'service' && !scaffold && byProgram(reach).size === 1) return undefined;
    // With only Jobs under it, the pods that it is meant for may not be in the input.
    const mayBeElsewhere = selector.location.role === 'service' && jobsIn(reach).length === reach.length;
    const unknown = unknownOwner(selector, reach, this.context);
    return isEditable(selector) && !mayBeElsewhere ? unknown : { ...unknown, severity: 'warning' };
  }

  private judgeOwned(selector: Selector, { workload, evidence }: Owner, reach: Reach, scaffold: boolean): Verdict {
    const collisions = collisionsAmong(this.inventory)(reach);
    // Others collide under it, but its owner is apart from them all: the breadth is meant.
    if (!scaffold && reach.length > 1 && !collisions.has(workload)) return this.remarkOnDisjoint(selector, reach);
    const variants =
      selector.location.role === 'service' && !scaffold ? (byProgram(reach).get(programOf(workload)) ?? []) : [];
    const shared = variants.length > 1 && !this.eachHasItsOwn(selector, reach, variants) ? variants : [workload];
    if (shared.length === reach.length && reach.length > 1) return takenForCanary(selector, reach);
    const governed = governedBy(selector, reach);
    return this.follow(selector, governed.length > 0 ? unique([...shared, ...governed]) : shared, evidence, reach);
  }

  private judgeSubject(selector: Selector, reach: Reach): Verdict {
    const owner = namesake(selector.object, reach);
    const isOneOfMany = isScaffold(selector.query, this.context.settings) || this.eachHasItsOwn(selector, reach, reach);
    return owner && isOneOfMany ? this.follow(selector, [owner], 'name', reach) : undefined;
  }

  private follow(selector: Selector, owners: Reach, evidence: string, reach: Reach): Verdict {
    const isExact = owners.length === reach.length;
    return isExact && (owners.length > 1 || !this.isSuspect(selector, reach))
      ? undefined
      : { selector, owners, evidence };
  }

  /** The selectors of this kind and reach that have an owner, whether or not they are to be narrowed. */
  ownedAlike(selector: Selector, reach: Reach): Pick<Intent, 'selector' | 'owners'>[] {
    return (this.alike.get(reach) ?? [])
      .filter(
        ({ object, location }) => object.type === selector.object.type && location.role === selector.location.role,
      )
      .flatMap((each) => {
        const owner = this.declaredOwner(each, reach);
        return owner ? [{ selector: each, owners: [owner] }] : [];
      });
  }

  /** The workloads that have an object of this kind and reach to themselves. */
  private ownersOfAlike(selector: Selector, reach: Reach): ReadonlySet<Workload> {
    const byKind = cached(this.namedOwners, reach, () => new Map<string, ReadonlySet<Workload>>());
    return cached(
      byKind,
      selector.object.type,
      () => new Set(this.ownedAlike(selector, reach).flatMap(({ owners }) => owners)),
    );
  }

  private declaredOwner(selector: Selector, reach: Reach): Workload | undefined {
    if (declaredTargets(selector.object)?.length) return only(targetedIn(selector.object, reach, this.inventory));
    return selector.location.role === 'subject'
      ? namesake(selector.object, reach)
      : findOwner(selector, reach, this.inventory)?.workload;
  }

  private eachHasItsOwn(selector: Selector, reach: Reach, workloads: Reach): boolean {
    const owners = this.ownersOfAlike(selector, reach);
    const known = cached(this.eachHasOwn, owners, () => new Map<Reach, boolean>());
    return cached(known, workloads, () => workloads.every((workload) => owners.has(workload)));
  }

  private remarkOnDisjoint(selector: Selector, reach: Reach): Finding | undefined {
    const { role } = selector.location;
    if (reach.length < 2 || selector.query.requirements.length === 0 || (role !== 'service' && role !== 'budget'))
      return undefined;
    const jobs = jobsIn(reach);
    const takesInJobs = jobs.length > 0 && jobs.length < reach.length;
    if (!takesInJobs && !webhooksIn(this.inventory).has(selector.object.id)) return undefined;
    const message = `${describeReach(selector, reach, this.inventory)}${takesInJobs ? ` That includes the short-lived pods of ${names(jobs)}.` : ''} It is left as it is, since it may be meant.`;
    return finding('wide-selector', 'warning', selector, message, `List whom it is meant for in ${TARGETS}.`);
  }
}
