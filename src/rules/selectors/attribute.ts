import { groupBy, memoize, only, unique } from '../../collections.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { webhooksIn } from '../../kubernetes/references.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import type { LabelQuery } from '../../kubernetes/selectors/query.ts';
import { isEditable, selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { declaredTargets, targetKey } from '../annotations.ts';
import type { Context } from '../context.ts';
import type { AlikeSelectors } from './alike.ts';
import { byProgram, collisionsAmong, isScaffold, jobsIn } from './collisions.ts';
import type { Attribution, Ownership, Unowned } from './decisions.ts';
import { departedOwnerOf, isDeployedNarrowedTo } from './earlier.ts';
import type { Identities } from './identity.ts';
import { byTargetKey, findOwner, governedBy, namesake, targetedIn, targetKeysOf, type Owner } from './owners.ts';
import { strangersUnder } from './programs.ts';
import { roleOf, type Case, type Role } from './roles.ts';

type Workloads = readonly Workload[];

/** What a selector selects, and the workloads behind that. For one over pods they are the same. */
interface Selection {
  targets: readonly Labelled[];
  workloads: Workloads;
  hasUnknownPods: boolean;
  /** The targets that one entry of a `targets` annotation stands for. */
  named: (entry: string) => readonly Labelled[] | undefined;
  targetsOf: (owners: Workloads) => readonly Labelled[];
  ownersOf: (targets: readonly Labelled[]) => Workloads;
}

/** Finds whom each selector is meant for, by the row of its role. */
export class Attributor {
  /** Of each Service that is, or will be, narrowed to one workload. Complete before a selector of Services is asked about. */
  readonly serviceOwners = new Map<KubeObject, Workload>();
  /** The selectors of workloads that have an identity label, by namespace and query. */
  private readonly rewritten: ReadonlySet<string>;

  private readonly ofPods = memoize((workloads: Workloads): Selection => ({
    targets: workloads,
    workloads,
    hasUnknownPods: false,
    named: (entry) => byTargetKey(this.context.inventory)(workloads).get(entry),
    targetsOf: (owners) => owners,
    ownersOf: (targets) => targets as Workloads,
  }));

  private readonly ofServices = memoize((services: readonly Labelled[]): Selection => {
    const byOwner = groupBy(services, ({ object }) => this.ownerOfService(object));
    const workloads = [...byOwner.keys()].filter((owner) => owner !== undefined);
    const byName = groupBy(services, ({ object }) => targetKey(object));
    for (const owner of workloads)
      for (const key of targetKeysOf(owner, this.context.inventory)) byName.set(key, byOwner.get(owner) ?? []);
    return {
      targets: services,
      workloads,
      hasUnknownPods: byOwner.has(undefined),
      named: (entry) => byName.get(entry),
      targetsOf: (owners) => owners.flatMap((owner) => byOwner.get(owner) ?? []),
      ownersOf: (some) => [only(unique(some.map(({ object }) => this.ownerOfService(object)))) ?? []].flat(),
    };
  });

  constructor(
    private readonly context: Context,
    identities: Identities,
    private readonly alike: AlikeSelectors,
  ) {
    const controllers = [...identities.labels.keys()].flatMap((workload) => context.inventory.controllersOf(workload));
    this.rewritten = new Set(controllers.map(({ object, query }) => `${object.namespace} ${query.key}`));
  }

  selectionOf(selector: Selector): Selection {
    const { inventory } = this.context;
    return selectsServices(selector)
      ? this.ofServices(inventory.selectedBy(selector))
      : this.ofPods(inventory.reach(selector));
  }

  ownerOfService(service: KubeObject): Workload | undefined {
    const { inventory } = this.context;
    const [selector] = inventory.selectorsIn(service);
    const reach = selector ? inventory.reach(selector) : [];
    const known =
      this.serviceOwners.get(service) ??
      (selector && inventory.hooksUnder(selector).length === 0 ? only(reach) : undefined);
    return (
      known ?? (selector && !inventory.owns(service) ? findOwner(selector, reach, this.context)?.workload : undefined)
    );
  }

  /** The test Pods and delete hooks under the selector that its `targets` annotation names. */
  targetedHooks(selector: Selector): Workloads {
    const { inventory } = this.context;
    return declaredTargets(selector.object)
      ? targetedIn(selector.object, inventory.hooksUnder(selector), inventory)
      : [];
  }

  /** Whether such a selector is narrowed, once its owner is known. */
  isSuspect(query: LabelQuery, workloads: Workloads): boolean {
    const { inventory, settings } = this.context;
    if (!workloads[0]) return false;
    const equalsRewritten = this.rewritten.has(`${workloads[0].object.namespace} ${query.key}`);
    return isScaffold(query, settings) || equalsRewritten || collisionsAmong(inventory)(workloads).size > 0;
  }

  /** `undefined` where there is nothing to do and nothing to say. */
  attribute(selector: Selector): Attribution | undefined {
    if (selector.query.requirements.length === 0) return undefined;
    const [role, selection] = [roleOf(selector), this.selectionOf(selector)];
    const declared = unique(declaredTargets(selector.object)?.flatMap((entry) => selection.named(entry) ?? []) ?? []);
    const hooks = this.targetedHooks(selector);
    if (declared.length + hooks.length > 0)
      return this.owned({
        selector,
        owners: [...selection.ownersOf(declared), ...hooks],
        targets: declared,
        evidence: 'targets annotation',
      });
    const { workloads } = selection;
    const found = this.isSuspect(selector.query, workloads)
      ? this.infer(selector, role, selection)
      : this.leftWide(selector, role, selection);
    // Its breadth would otherwise pass for meant, though it comes only with this sync.
    const isQuiet = (!found || found.type === 'over-variants') && workloads.length > 1 && !selectsServices(selector);
    const owner = isQuiet && departedOwnerOf(selector, this.context);
    return owner ? { type: 'owner-elsewhere', object: selector.object, selector, workloads, owner } : found;
  }

  private infer(selector: Selector, role: Role, selection: Selection): Attribution | undefined {
    const { object, query } = selector;
    const { workloads, hasUnknownPods } = selection;
    const eachHasItsOwn = (some: Workloads): boolean => this.alike.eachHasItsOwn(selector, some);
    const { settings, baseline } = this.context;
    const isSettledOn = (one: Workload): boolean =>
      isDeployedNarrowedTo(selector, [one], this.context) && !workloads.some((each) => baseline?.mayBeNew(each.object));
    const facts = {
      selector,
      workloads,
      hasUnknownPods,
      eachHasItsOwn,
      shareAService: (some: Workloads) => this.alike.shareAService(selector, some),
      isSettledOn,
      isScaffold: isScaffold(query, settings),
    };
    const absent = this.absentNamesake(selector, workloads);
    if (absent) return { type: 'owner-elsewhere', object, selector, workloads, owner: absent };
    const owner = findOwner(selector, workloads, this.context, role.evidence);
    if (!owner || !role.trusts(facts, owner.evidence)) {
      const outcome = role.unowned(facts);
      if (outcome === 'variants') return this.overVariants(selector, workloads);
      const isBlocking = outcome === 'blocking' && facts.isScaffold && isEditable(selector);
      return outcome === 'nothing' ? undefined : { type: 'owner-unknown', object, selector, workloads, isBlocking };
    }
    if (this.isInDoubtWithHooks(facts, role, owner))
      return { type: 'owner-unknown', object, selector, workloads, isBlocking: false };
    // Others collide under it, but its owner is apart from them all: the breadth is meant.
    const isApart = workloads.length > 1 && !collisionsAmong(this.context.inventory)(workloads).has(owner.workload);
    if (isApart && !facts.isScaffold && !role.needsNoCollision) return this.leftWide(selector, role, selection);
    const sharers = role.sharers?.(facts, owner) ?? [owner.workload];
    if (sharers.length > 1 && sharers.length === workloads.length) return this.overVariants(selector, workloads);
    const governed = governedBy(selector, workloads);
    const owners = governed.length > 0 ? unique([...sharers, ...governed]) : sharers;
    return this.owned({ selector, owners, targets: selection.targetsOf(owners), evidence: owner.evidence });
  }

  /** A deployed workload that it selects and is named after, and that this sync leaves out. */
  private absentNamesake(selector: Selector, workloads: Workloads): Workload | undefined {
    const deployed = this.context.baseline?.inventory.reach(selector) ?? [];
    const named = namesake(selector.object, deployed);
    return named && !this.context.inventory.get(named.object.id) && !namesake(selector.object, workloads)
      ? named
      : undefined;
  }

  /** A test Pod or a delete hook is no rival, but a deployed selector may be meant for it too. */
  private isInDoubtWithHooks(facts: Case, role: Role, owner: Owner): boolean {
    const { selector } = facts;
    const { inventory, baseline } = this.context;
    const hooks = baseline?.deployed(selector.object) ? inventory.hooksUnder(selector) : [];
    if (hooks.length === 0) return false;
    const workloads = [...facts.workloads, ...hooks];
    const found = findOwner(selector, workloads, this.context, role.evidence);
    return (
      found?.workload !== owner.workload ||
      !role.trusts({ ...facts, workloads, eachHasItsOwn: () => false }, found.evidence)
    );
  }

  private overVariants(selector: Selector, workloads: Workloads): Unowned {
    const isDoubtful = byProgram(workloads).size > 1 || this.alike.hasTwin(selector);
    return { type: 'over-variants', object: selector.object, selector, workloads, isDoubtful };
  }

  /** A selector that reaches nothing but its one owner's may still be narrowed, against neighbours that are not known. */
  private owned(ownership: Omit<Ownership, 'object'>): Attribution | undefined {
    const { selector, owners, targets, evidence } = ownership;
    const { object, query } = selector;
    const restsOnTargets = evidence === 'targets annotation' && roleOf(selector).restsOnTargets;
    const isAtRisk =
      owners.length === 1 &&
      (restsOnTargets ? isScaffold(query, this.context.settings) : this.isSuspect(query, owners));
    const isWide = targets.length < this.selectionOf(selector).targets.length;
    return isWide || isAtRisk ? { ...ownership, type: 'owned', object } : undefined;
  }

  private leftWide(selector: Selector, role: Role, { workloads }: Selection): Unowned | undefined {
    if (!role.reportsBreadth || workloads.length < 2) return undefined;
    const { object } = selector;
    const jobs = jobsIn(workloads).length < workloads.length ? jobsIn(workloads) : [];
    const isRisky = jobs.length > 0 || webhooksIn(this.context.inventory).has(object.id);
    if (isRisky) return { type: 'left-wide', object, selector, workloads, jobs };
    const found = strangersUnder(selector, this.alike, this.context);
    return found && { ...found, type: 'over-programs', object, selector, workloads };
  }
}
