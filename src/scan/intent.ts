// Whom a selector is meant for: the selector rules' attribution, with what only a cluster shows.
import { unique } from '../collections.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import type { Context } from '../rules/context.ts';
import { AlikeSelectors } from '../rules/selectors/alike.ts';
import { Attributor } from '../rules/selectors/attribute.ts';
import { collisionsAmong, isScaffold, jobsIn } from '../rules/selectors/collisions.ts';
import type { Evidence } from '../rules/selectors/decisions.ts';
import type { Identities } from '../rules/selectors/identity.ts';
import { findOwner, governedBy } from '../rules/selectors/owners.ts';
import { companyOf, strangersUnder } from '../rules/selectors/programs.ts';
import { roleOf } from '../rules/selectors/roles.ts';
import { possibleVariants } from '../rules/selectors/variants.ts';
import { areKin, makersOf } from '../kubernetes/lineage.ts';

type Workloads = readonly Workload[];

export type Intent =
  | {
      type: 'meant';
      owners: Workloads;
      evidence: Evidence | 'owner reference' | 'elimination';
      /** The selector rules come to the same owners, so a guarded sync can narrow it. */
      isKnownToRules: boolean;
    }
  /** It takes in unrelated workloads, and nothing says whose it is. */
  | { type: 'unowned' };

export class Intents {
  private readonly alike: AlikeSelectors;
  private readonly attributor: Attributor;

  constructor(
    private readonly context: Context,
    identities: Identities,
  ) {
    this.alike = new AlikeSelectors(context);
    this.attributor = new Attributor(context, identities, this.alike);
  }

  /** `running` are the workloads whose pods it acts on. `undefined` where its breadth is taken to be meant. */
  of(selector: Selector, running: Workloads): Intent | undefined {
    const reach = this.context.inventory.reach(selector);
    const found = this.attributor.attribute(selector);
    if (found?.type === 'owned' && found.evidence === 'targets annotation')
      return { type: 'meant', owners: found.owners, evidence: found.evidence, isKnownToRules: true };
    const made = roleOf(selector).reportsBreadth ? reach.filter(({ object }) => areKin(selector.object, object)) : [];
    if (made.length === reach.length) return undefined;
    if (made.length > 0) return this.byOperator(selector, made, reach);
    if (found?.type === 'owned') {
      const first = findOwner(selector, reach, this.context, roleOf(selector).evidence)?.workload;
      const owners = this.withCompany(selector, first ?? (found.owners[0] as Workload), reach);
      const isKnownToRules = owners.length === found.owners.length;
      return { type: 'meant', owners, evidence: found.evidence, isKnownToRules };
    }
    if (found?.type === 'owner-unknown') return this.byElimination(selector, running, reach, true);
    if (found?.type === 'over-variants') return this.byEvidence(selector, reach);
    const isCalled = found?.type === 'left-wide' && found.jobs.length === 0;
    if (isCalled) return this.byEvidence(selector, reach) ?? this.byElimination(selector, running, reach, true);
    if (!found) return undefined;
    const meant = this.byProgram(selector, running, reach);
    return meant || found.type === 'over-programs' ? meant : this.byElimination(selector, running, reach, false);
  }

  /** The owner, with what shares the selector on purpose: its custom resource's other workloads, and its canaries. */
  private withCompany(selector: Selector, owner: Workload, reach: Workloads): Workloads {
    const canaries = isScaffold(selector.query, this.context.settings)
      ? []
      : companyOf(selector, owner, reach, this.alike);
    const company = new Set([owner, ...governedBy(selector, reach), ...canaries]);
    if (company.size === 1 && makersOf(owner.object).length === 0) return [owner];
    const isKin = (each: Workload): boolean => areKin(owner.object, each.object);
    return [owner, ...reach.filter((each) => each !== owner && (company.has(each) || isKin(each)))];
  }

  /** Operators do join the pods of two resources, as for a ring of two data centres, but their selectors are then apart. */
  private byOperator(selector: Selector, made: Workloads, reach: Workloads): Intent {
    const colliding = collisionsAmong(this.context.inventory)(reach);
    const isRival = (each: Workload): boolean => makersOf(each.object).length > 0 && colliding.has(each);
    const variants = isScaffold(selector.query, this.context.settings)
      ? []
      : made.flatMap((owner) => possibleVariants(selector.object, owner, reach)).filter((each) => !isRival(each));
    const owners = unique([...made, ...governedBy(selector, reach), ...variants]);
    return { type: 'meant', owners, evidence: 'owner reference', isKnownToRules: false };
  }

  private byEvidence(selector: Selector, reach: Workloads): Extract<Intent, { type: 'meant' }> | undefined {
    const owner = findOwner(selector, reach, this.context);
    if (!owner) return undefined;
    const owners = this.withCompany(selector, owner.workload, reach);
    return { type: 'meant', owners, evidence: owner.evidence, isKnownToRules: false };
  }

  private byProgram(selector: Selector, running: Workloads, reach: Workloads): Intent | undefined {
    const { owner, strangers = [] } = strangersUnder(selector, this.alike, this.context) ?? {};
    if (!owner || !running.includes(owner.workload)) return undefined;
    const serving = reach.filter((each) => !each.kind.runsToCompletion && !strangers.includes(each));
    const owners = unique([...this.withCompany(selector, owner.workload, reach), ...serving]);
    return { type: 'meant', owners, evidence: owner.evidence, isKnownToRules: false };
  }

  /** With no owner, it is still not meant for Jobs. With `isSuspect`, the rest must belong together. */
  private byElimination(
    selector: Selector,
    running: Workloads,
    reach: Workloads,
    isSuspect: boolean,
  ): Intent | undefined {
    if (jobsIn(reach).length === reach.length) return undefined;
    const servers = running.filter(({ kind }) => !kind.runsToCompletion);
    const [first] = servers;
    if (isSuspect && first && this.withCompany(selector, first, servers).length < servers.length)
      return { type: 'unowned' };
    const lasting = reach.filter(({ kind }) => !kind.runsToCompletion);
    const jobs = jobsIn(reach).filter((job) => lasting.some(({ object }) => areKin(object, job.object)));
    return { type: 'meant', owners: [...lasting, ...jobs], evidence: 'elimination', isKnownToRules: false };
  }
}
