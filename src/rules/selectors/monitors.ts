import { groupBy, memoize, only, unique } from '../../collections.ts';
import { formatLabels, labelOf, NAME_KEY, toLabelValue, WORKLOAD_KEY, type Label } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/reach.ts';
import { formatSelector, narrowed, requireLabel } from '../../kubernetes/selectors.ts';
import { isEditable, labelsPath, type Site } from '../../kubernetes/sites.ts';
import { stemOf, type Workload } from '../../kubernetes/workloads.ts';
import { isWaived, targetKey, targetsOf, TARGETS } from '../annotations.ts';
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
  knows(site: Site, target: string): boolean {
    return this.backing(this.context.inventory.targetsOf(site)).byTarget.has(target);
  }

  plan(site: Site): void {
    const { inventory, settings } = this.context;
    const reach = inventory.targetsOf(site);
    if (site.selector.requirements.length === 0 || reach.length === 0) return;
    if (isWaived(site.object, 'wide-selector', settings) || (isEditable(site) && this.keepEarlier(site, reach))) return;
    const choice = this.choose(site, reach);
    if (choice && !(choice.owner && isWaived(choice.owner.object, 'selector-collision', settings)))
      this.follow(site, reach, choice);
  }

  private follow(site: Site, reach: Services, choice: Choice): void {
    const { findings, attributions } = this.outcome;
    const { services, owner, evidence } = choice;
    const isWide = services.length < reach.length;
    const excess = ` but also reaches ${otherNames(reach, services)}: ${consequenceOf(site, this.context.inventory)}`;
    const problem = `The selector ${formatSelector(site.selector)} is meant for ${names(services)} (by ${evidence})${isWide ? excess : ''}.`;
    const label =
      isEditable(site) && this.candidates(site, choice).find((each) => this.labels.setsApart(site, services, each));
    if (!label) {
      const rule = isEditable(site) ? 'wide-selector' : 'uneditable-selector';
      const remedy = 'Give its Services a label of their own, and add it to this selector.';
      if (isWide) findings.push(finding(rule, 'warning', site, problem, remedy));
      return;
    }
    attributions.push({ site, owners: services, evidence });
    const identity = owner && this.identities.labels.get(owner);
    const wait = owner && reasonToWait(site, owner, identity ? [requireLabel(identity)] : [], this.context);
    if (wait) {
      const step = `Step 1 of 2: it is narrowed with its Services, which cannot ask for ${formatLabels([identity ?? label])} while ${wait}.`;
      findings.push(finding('unfinished-fix', 'warning', site, `${problem} ${step}`, NEXT_STEP));
    } else this.narrow(site, services, label, `${problem} Added ${formatLabels([label])} to it and to its Services.`);
  }

  private ownerOf(service: KubeObject): Workload | undefined {
    const { inventory } = this.context;
    const [site] = inventory.sitesOf(service);
    const reach = site ? inventory.reach(site) : [];
    return (
      this.serviceOwners.get(service) ??
      only(reach) ??
      (site && !inventory.owns(service) ? findOwner(site, reach, inventory)?.workload : undefined)
    );
  }

  private keepEarlier(site: Site, reach: Services): boolean {
    const { baseline, inventory, settings } = this.context;
    const deployed = baseline?.deployedSite(site);
    const label = deployed && lostIdentity(site, deployed);
    if (
      !baseline ||
      !deployed ||
      !label ||
      targetsOf(site.object) ||
      isWaived(site.object, 'deployed-identity', settings)
    )
      return false;
    const watched = baseline.inventory.targetsOf(deployed).map(({ object }) => inventory.get(object.id));
    const owners = unique(watched.flatMap((service) => (service && this.ownerOf(service)) ?? []));
    const { byOwner } = this.backing(reach);
    const services = only(owners) && byOwner.get(owners[0]);
    if (!services || !this.labels.setsApart(site, services, label)) return false;
    this.narrow(site, services, label, `Kept ${formatLabels([label])}, which its deployed selector holds.`);
    return true;
  }

  private choose(site: Site, reach: Services): Choice | undefined {
    const { inventory, settings } = this.context;
    const { byOwner, byTarget, owners } = this.backing(reach);
    const scaffold = isScaffold(site.selector, settings);
    const targeted = unique(targetsOf(site.object)?.flatMap((target) => byTarget.get(target) ?? []) ?? []);
    if (targeted.length > 0) {
      const owner = only(unique(targeted.map(({ object }) => this.ownerOf(object))));
      return targeted.length < reach.length || (scaffold && owner)
        ? { services: targeted, owner, evidence: 'targets annotation' }
        : undefined;
    }
    if (site.location.role !== 'monitor' || !this.judge.isSuspect(site, owners)) return undefined;
    const found = findOwner(site, owners, inventory);
    const isNamed = namesake(site.object, owners) !== undefined;
    // Services whose pods are not in the input may be what it is for.
    if (!isNamed && (byOwner.has(undefined) || site.scope === 'any')) return undefined;
    if (!found) {
      this.outcome.findings.push({
        ...unknownOwner(site, owners, this.context),
        remedy: `Name its Service or workload, as in ${TARGETS}: ${names(reach.slice(0, 1))}, or list all that it is meant for.`,
      });
      return undefined;
    }
    const isApart = owners.length > 1 && !collisionsAmong(inventory)(owners).has(found.workload);
    if (!scaffold && (isApart || byOwner.has(undefined))) return undefined;
    return { services: byOwner.get(found.workload) ?? [], owner: found.workload, evidence: found.evidence };
  }

  private candidates(site: Site, { services, owner }: Choice): Label[] {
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
      owner !== undefined && this.judge.isSuspect({ ...site, selector: narrowed(site.selector, [label]) }, [owner]);
    return [...ofOwner, own(object.name)].filter(
      (label): label is Label => label !== undefined && !staysSuspect(label),
    );
  }

  private narrow(site: Site, services: Services, label: Label, message: string): void {
    const { edits, aims, findings } = this.outcome;
    edits.push(...this.labels.give(site, services, label), setLabel(site.object, labelsPath(site), label));
    aims.push({ site, reach: services });
    findings.push(finding('wide-selector', 'fixed', site, message));
  }
}
