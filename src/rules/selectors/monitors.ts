import { groupBy, memoize, only, unique } from '../../collections.ts';
import { formatLabels, labelOf, NAME_KEY, toLabelValue, WORKLOAD_KEY, type Label } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import { formatQuery, narrowed, requireLabel } from '../../kubernetes/selectors/query.ts';
import { isEditable, labelsPath, type Selector } from '../../kubernetes/selectors/selector.ts';
import { stemOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { declaredTargets, isWaived, targetKey, TARGETS } from '../annotations.ts';
import { names, otherNames } from '../phrases.ts';
import { finding, setLabel, type Context, type Outcome } from '../rule.ts';
import { collisionsAmong, isScaffold } from './collisions.ts';
import { consequenceOf } from './consequences.ts';
import { lostIdentity } from './earlier.ts';
import { unknownOwner, type FollowerJudge } from './followers.ts';
import type { Identities } from './identity.ts';
import { NEXT_STEP, reasonToWait } from './narrowing.ts';
import { findOwner, namesake, targetKeysOf } from './owners.ts';
import { ServiceLabels } from './service-labels.ts';

type Services = readonly Labelled[];

interface Choice {
  services: Services;
  owner?: Workload;
  evidence: string;
}

/** A ServiceMonitor selects Services, so it is narrowed by a label that its Services are given. */
export class MonitorPlanner {
  private readonly labels: ServiceLabels;

  private readonly backing = memoize((services: Services) => {
    const byOwner = groupBy(services, ({ object }) => this.ownerOf(object));
    const byTarget = groupBy(services, ({ object }) => targetKey(object));
    for (const [owner, owned] of byOwner)
      for (const key of owner ? targetKeysOf(owner, this.context.inventory) : []) byTarget.set(key, owned);
    return { byOwner, byTarget, owners: [...byOwner.keys()].filter((owner) => owner !== undefined) };
  });

  constructor(
    private readonly context: Context,
    private readonly identities: Identities,
    private readonly judge: FollowerJudge,
    /** Of each Service that is, or will be, narrowed to one workload. */
    private readonly serviceOwners: ReadonlyMap<KubeObject, Workload>,
    private readonly outcome: Outcome,
  ) {
    this.labels = new ServiceLabels(context);
  }

  /** The names that a `targets` annotation on this monitor may hold. */
  knows(selector: Selector, target: string): boolean {
    return this.backing(this.context.inventory.selectedBy(selector)).byTarget.has(target);
  }

  plan(selector: Selector): void {
    const { inventory, settings } = this.context;
    const reach = inventory.selectedBy(selector);
    if (selector.query.requirements.length === 0 || reach.length === 0) return;
    if (
      isWaived(selector.object, 'wide-selector', settings) ||
      (isEditable(selector) && this.keepEarlier(selector, reach))
    )
      return;
    const choice = this.choose(selector, reach);
    if (choice && !(choice.owner && isWaived(choice.owner.object, 'selector-collision', settings)))
      this.follow(selector, reach, choice);
  }

  private follow(selector: Selector, reach: Services, choice: Choice): void {
    const { findings, attributions } = this.outcome;
    const { services, owner, evidence } = choice;
    const isWide = services.length < reach.length;
    const excess = ` but also reaches ${otherNames(reach, services)}: ${consequenceOf(selector, this.context.inventory)}`;
    const problem = `The selector ${formatQuery(selector.query)} is meant for ${names(services)} (by ${evidence})${isWide ? excess : ''}.`;
    const label =
      isEditable(selector) &&
      this.candidates(selector, choice).find((each) => this.labels.setsApart(selector, services, each));
    if (!label) {
      const rule = isEditable(selector) ? 'wide-selector' : 'uneditable-selector';
      const remedy = 'Give its Services a label of their own, and add it to this selector.';
      if (isWide) findings.push(finding(rule, 'warning', selector, problem, remedy));
      return;
    }
    attributions.push({ selector, owners: services, evidence });
    const identity = owner && this.identities.labels.get(owner);
    const wait = owner && reasonToWait(selector, owner, identity ? [requireLabel(identity)] : [], this.context);
    if (wait) {
      const step = `Step 1 of 2: it is narrowed with its Services, which cannot ask for ${formatLabels([identity ?? label])} while ${wait}.`;
      findings.push(finding('unfinished-fix', 'warning', selector, `${problem} ${step}`, NEXT_STEP));
    } else
      this.narrow(selector, services, label, `${problem} Added ${formatLabels([label])} to it and to its Services.`);
  }

  private ownerOf(service: KubeObject): Workload | undefined {
    const { inventory } = this.context;
    const [selector] = inventory.selectorsIn(service);
    const reach = selector ? inventory.reach(selector) : [];
    return (
      this.serviceOwners.get(service) ??
      only(reach) ??
      (selector && !inventory.owns(service) ? findOwner(selector, reach, inventory)?.workload : undefined)
    );
  }

  private keepEarlier(selector: Selector, reach: Services): boolean {
    const { baseline, inventory, settings } = this.context;
    const deployed = baseline?.deployedSelector(selector);
    const label = deployed && lostIdentity(selector, deployed);
    if (
      !baseline ||
      !deployed ||
      !label ||
      declaredTargets(selector.object) ||
      isWaived(selector.object, 'deployed-identity', settings)
    )
      return false;
    const watched = baseline.inventory.selectedBy(deployed).map(({ object }) => inventory.get(object.id));
    const owners = unique(watched.flatMap((service) => (service && this.ownerOf(service)) ?? []));
    const { byOwner } = this.backing(reach);
    const services = only(owners) && byOwner.get(owners[0]);
    if (!services || !this.labels.setsApart(selector, services, label)) return false;
    this.narrow(selector, services, label, `Kept ${formatLabels([label])}, which its deployed selector holds.`);
    return true;
  }

  private choose(selector: Selector, reach: Services): Choice | undefined {
    const { inventory, settings } = this.context;
    const { byOwner, byTarget, owners } = this.backing(reach);
    const scaffold = isScaffold(selector.query, settings);
    const targeted = unique(declaredTargets(selector.object)?.flatMap((target) => byTarget.get(target) ?? []) ?? []);
    if (targeted.length > 0) {
      const owner = only(unique(targeted.map(({ object }) => this.ownerOf(object))));
      return targeted.length < reach.length || (scaffold && owner)
        ? { services: targeted, owner, evidence: 'targets annotation' }
        : undefined;
    }
    if (selector.location.role !== 'monitor' || !this.judge.isSuspect(selector, owners)) return undefined;
    const found = findOwner(selector, owners, inventory);
    const isNamed = namesake(selector.object, owners) !== undefined;
    // Services whose pods are not in the input may be what it is for.
    if (!isNamed && (byOwner.has(undefined) || selector.scope === 'any')) return undefined;
    if (!found) {
      this.outcome.findings.push({
        ...unknownOwner(selector, owners, this.context),
        remedy: `Name its Service or workload, as in ${TARGETS}: ${names(reach.slice(0, 1))}, or list all that it is meant for.`,
      });
      return undefined;
    }
    const isApart = owners.length > 1 && !collisionsAmong(inventory)(owners).has(found.workload);
    if (!scaffold && (isApart || byOwner.has(undefined))) return undefined;
    return { services: byOwner.get(found.workload) ?? [], owner: found.workload, evidence: found.evidence };
  }

  private candidates(selector: Selector, { services, owner }: Choice): Label[] {
    const { object } = services[0] as Labelled;
    const own = (name: string): Label => ({ key: WORKLOAD_KEY, value: toLabelValue(name) });
    const ofOwner = owner
      ? [
          this.identities.labels.get(owner) ?? labelOf(owner.labels, NAME_KEY),
          own(stemOf(owner.object.name)),
          own(owner.object.name),
        ]
      : [];
    // A second pass would narrow it again.
    const staysSuspect = (label: Label): boolean =>
      owner !== undefined && this.judge.isSuspect({ ...selector, query: narrowed(selector.query, [label]) }, [owner]);
    return [...ofOwner, own(object.name)].filter(
      (label): label is Label => label !== undefined && !staysSuspect(label),
    );
  }

  private narrow(selector: Selector, services: Services, label: Label, message: string): void {
    const { edits, aims, findings } = this.outcome;
    edits.push(...this.labels.give(selector, services, label), setLabel(selector.object, labelsPath(selector), label));
    aims.push({ selector, reach: services });
    findings.push(finding('wide-selector', 'fixed', selector, message));
  }
}
