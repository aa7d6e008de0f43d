import { cached, groupBy, memoize, only, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { webhooksIn } from '../../kubernetes/references.ts';
import { formatSelector } from '../../kubernetes/selectors.ts';
import { isEditable, type Site } from '../../kubernetes/sites.ts';
import { programOf, type Workload } from '../../kubernetes/workloads.ts';
import { targetsOf, TARGETS } from '../annotations.ts';
import { names } from '../phrases.ts';
import { finding, type Context, type Finding } from '../rule.ts';
import { collisionsAmong, isScaffold } from './collisions.ts';
import { consequenceOf } from './consequences.ts';
import type { Identities } from './identity.ts';
import { findOwner, governedBy, namesake, targetedIn, type Owner } from './owners.ts';

type Reach = readonly Workload[];

/** A selector that is to reach these workloads and no others. */
export interface Intent {
  site: Site;
  owners: Reach;
  evidence: string;
}

/** What to do about a follower: narrow it, say something, or neither. */
export type Verdict = Intent | Finding | undefined;

export const byProgram = memoize((reach: Reach) => groupBy(reach, programOf));
const jobsIn = memoize((reach: Reach) => reach.filter(({ kind }) => kind.role === 'job'));

function describeReach(site: Site, reach: Reach, inventory: Inventory): string {
  return `The selector ${formatSelector(site.selector)} reaches ${names(reach)}: ${consequenceOf(site, inventory)}.`;
}

export function unknownOwner(site: Site, reach: Reach, { inventory, settings }: Context): Finding {
  return finding(
    'unknown-owner',
    isScaffold(site.selector, settings) ? 'error' : 'warning',
    site,
    `${describeReach(site, reach, inventory)} Nothing says whose it is, and a guess could cut off its owner.`,
    `Name its owner, as in ${TARGETS}: ${names(reach.slice(0, 1))}, or list all that it is meant for.`,
  );
}

function takenForCanary(site: Site, reach: Reach): Finding {
  const message = `It is left over ${names(reach)}, which have one image and command and are taken for variants of one program.`;
  return finding('wide-selector', 'note', site, message, `If it is meant for only one, name that in ${TARGETS}.`);
}

/** Decides, for each selector over pods, whether it is too wide and whose it is. */
export class FollowerJudge {
  private readonly inventory: Inventory;
  private readonly alike: ReadonlyMap<Reach, Site[]>;
  private readonly rewritten: ReadonlySet<string>;
  private readonly namedOwners = new Map<Reach, Map<string, ReadonlySet<Workload>>>();
  private readonly eachHasOwn = new Map<ReadonlySet<Workload>, Map<Reach, boolean>>();

  constructor(
    private readonly context: Context,
    identities: Identities,
  ) {
    const { inventory } = context;
    this.inventory = inventory;
    this.alike = groupBy(inventory.sites, (site) => inventory.reach(site));
    const controllers = [...identities.labels.keys()].flatMap((workload) => inventory.controllersOf(workload));
    this.rewritten = new Set(controllers.map(({ object, selector }) => `${object.namespace} ${selector.key}`));
  }

  /** Whether the selector is of a sort that is narrowed, once its owner is known. */
  isSuspect(site: Site, reach: Reach): boolean {
    if (site.selector.requirements.length === 0 || reach.length === 0) return false;
    const equalsRewritten = this.rewritten.has(`${reach[0]?.object.namespace} ${site.selector.key}`);
    return (
      isScaffold(site.selector, this.context.settings) ||
      equalsRewritten ||
      collisionsAmong(this.inventory)(reach).size > 0
    );
  }

  judge(site: Site): Verdict {
    const reach = this.inventory.reach(site);
    const targeted = targetedIn(site.object, reach, this.inventory);
    if (targeted.length > 0 && site.selector.requirements.length > 0)
      return this.follow(site, targeted, 'targets annotation', reach);
    if (site.location.role === 'peer') return undefined;
    if (!this.isSuspect(site, reach)) return this.remarkOnDisjoint(site, reach);
    if (site.location.role === 'subject') return this.judgeSubject(site, reach);
    const owner = findOwner(site, reach, this.inventory);
    const scaffold = isScaffold(site.selector, this.context.settings);
    // A selector over all namespaces is mostly meant for pods that are not in the input.
    if (
      site.scope === 'any' &&
      !(scaffold && owner && owner.evidence !== 'sole match') &&
      !(owner && namesake(site.object, reach))
    ) {
      return reach.length > 1 && site.location.role !== 'placement'
        ? { ...unknownOwner(site, reach, this.context), severity: 'warning' }
        : undefined;
    }
    if (owner) return this.judgeOwned(site, owner, reach, scaffold);
    if (site.location.role === 'service' && !scaffold && byProgram(reach).size === 1) return undefined;
    // With only Jobs under it, the pods that it is meant for may not be in the input.
    const mayBeElsewhere = site.location.role === 'service' && jobsIn(reach).length === reach.length;
    const unknown = unknownOwner(site, reach, this.context);
    return isEditable(site) && !mayBeElsewhere ? unknown : { ...unknown, severity: 'warning' };
  }

  private judgeOwned(site: Site, { workload, evidence }: Owner, reach: Reach, scaffold: boolean): Verdict {
    const collisions = collisionsAmong(this.inventory)(reach);
    // Others collide under it, but its owner is apart from them all: the breadth is meant.
    if (!scaffold && reach.length > 1 && !collisions.has(workload)) return this.remarkOnDisjoint(site, reach);
    const variants =
      site.location.role === 'service' && !scaffold ? (byProgram(reach).get(programOf(workload)) ?? []) : [];
    const shared = variants.length > 1 && !this.eachHasItsOwn(site, reach, variants) ? variants : [workload];
    if (shared.length === reach.length && reach.length > 1) return takenForCanary(site, reach);
    const governed = governedBy(site, reach);
    return this.follow(site, governed.length > 0 ? unique([...shared, ...governed]) : shared, evidence, reach);
  }

  private judgeSubject(site: Site, reach: Reach): Verdict {
    const owner = namesake(site.object, reach);
    const isOneOfMany = isScaffold(site.selector, this.context.settings) || this.eachHasItsOwn(site, reach, reach);
    return owner && isOneOfMany ? this.follow(site, [owner], 'name', reach) : undefined;
  }

  private follow(site: Site, owners: Reach, evidence: string, reach: Reach): Verdict {
    const isExact = owners.length === reach.length;
    return isExact && (owners.length > 1 || !this.isSuspect(site, reach)) ? undefined : { site, owners, evidence };
  }

  /** The selectors of this kind and reach that have an owner, whether or not they are to be narrowed. */
  ownedAlike(site: Site, reach: Reach): Pick<Intent, 'site' | 'owners'>[] {
    return (this.alike.get(reach) ?? [])
      .filter(({ object, location }) => object.type === site.object.type && location.role === site.location.role)
      .flatMap((each) => {
        const owner = this.declaredOwner(each, reach);
        return owner ? [{ site: each, owners: [owner] }] : [];
      });
  }

  /** The workloads that have an object of this kind and reach to themselves. */
  private ownersOfAlike(site: Site, reach: Reach): ReadonlySet<Workload> {
    const byKind = cached(this.namedOwners, reach, () => new Map<string, ReadonlySet<Workload>>());
    return cached(
      byKind,
      site.object.type,
      () => new Set(this.ownedAlike(site, reach).flatMap(({ owners }) => owners)),
    );
  }

  private declaredOwner(site: Site, reach: Reach): Workload | undefined {
    if (targetsOf(site.object)?.length) return only(targetedIn(site.object, reach, this.inventory));
    return site.location.role === 'subject'
      ? namesake(site.object, reach)
      : findOwner(site, reach, this.inventory)?.workload;
  }

  private eachHasItsOwn(site: Site, reach: Reach, workloads: Reach): boolean {
    const owners = this.ownersOfAlike(site, reach);
    const known = cached(this.eachHasOwn, owners, () => new Map<Reach, boolean>());
    return cached(known, workloads, () => workloads.every((workload) => owners.has(workload)));
  }

  private remarkOnDisjoint(site: Site, reach: Reach): Finding | undefined {
    const { role } = site.location;
    if (reach.length < 2 || site.selector.requirements.length === 0 || (role !== 'service' && role !== 'budget'))
      return undefined;
    const jobs = jobsIn(reach);
    const takesInJobs = jobs.length > 0 && jobs.length < reach.length;
    if (!takesInJobs && !webhooksIn(this.inventory).has(site.object.id)) return undefined;
    const message = `${describeReach(site, reach, this.inventory)}${takesInJobs ? ` That includes the short-lived pods of ${names(jobs)}.` : ''} It is left as it is, since it may be meant.`;
    return finding('wide-selector', 'warning', site, message, `List whom it is meant for in ${TARGETS}.`);
  }
}
