import { append, groupBy, memoize, only, unique } from '../../collections.ts';
import {
  formatLabels,
  hasLabel,
  labelOf,
  NAME_KEY,
  toLabelValue,
  withLabels,
  WORKLOAD_KEY,
  type Label,
} from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/reach.ts';
import { formatSelector, matches, narrowed, pins, requireLabel } from '../../kubernetes/selectors.ts';
import { isEditable, labelsPath, type Site } from '../../kubernetes/sites.ts';
import { stemOf, type Workload } from '../../kubernetes/workloads.ts';
import { isWaived, targetKey, targetsOf, TARGETS } from '../annotations.ts';
import { names, otherNames } from '../phrases.ts';
import { finding, METADATA_LABELS, setLabel, type Context, type Outcome } from '../rule.ts';
import { collisionsAmong, isScaffold } from './collisions.ts';
import { consequenceOf } from './consequences.ts';
import { lostIdentity } from './earlier.ts';
import { unknownOwner, type FollowerJudge } from './followers.ts';
import type { Identities } from './identity.ts';
import { NEXT_STEP, reasonToWait } from './narrowing.ts';
import { findOwner, namesake } from './owners.ts';

type Services = readonly Labelled[];

interface Choice {
  services: Services;
  owner?: Workload;
  evidence: string;
}

/** A ServiceMonitor selects Services, so it is narrowed by a label that its Services are given. */
export class MonitorPlanner {
  /** Labels planned onto Services so far, and the Services planned for each label. */
  private readonly given = new Map<Labelled, Label[]>();
  private readonly bearers = new Map<string, Labelled[]>();

  private readonly backing = memoize((services: Services) => {
    const byOwner = groupBy(services, ({ object }) => this.ownerOf(object));
    const byTarget = groupBy(services, ({ object }) => targetKey(object));
    for (const [owner, owned] of byOwner) if (owner) byTarget.set(targetKey(owner.object), owned);
    return { byOwner, byTarget, owners: [...byOwner.keys()].filter((owner) => owner !== undefined) };
  });

  constructor(
    private readonly context: Context,
    private readonly identities: Identities,
    private readonly judge: FollowerJudge,
    /** Of each Service that is, or will be, narrowed to one workload. */
    private readonly serviceOwners: ReadonlyMap<KubeObject, Workload>,
    private readonly outcome: Outcome,
  ) {}

  /** The names that a `targets` annotation on this monitor may hold. */
  knows(site: Site, target: string): boolean {
    return this.backing(this.context.inventory.targetsOf(site)).byTarget.has(target);
  }

  plan(site: Site): void {
    const { inventory, settings } = this.context;
    const reach = inventory.targetsOf(site);
    if (
      site.selector.requirements.length === 0 ||
      reach.length === 0 ||
      isWaived(site.object, 'wide-selector', settings)
    )
      return;
    if (isEditable(site) && this.keepEarlier(site, reach)) return;
    const choice = this.choose(site, reach);
    if (!choice || (choice.owner && isWaived(choice.owner.object, 'selector-collision', settings))) return;
    const { services, owner, evidence } = choice;
    const isWide = services.length < reach.length;
    const problem = `The selector ${formatSelector(site.selector)} is meant for ${names(services)} (by ${evidence})${isWide ? ` but also reaches ${otherNames(reach, services)}: ${consequenceOf(site, inventory)}` : ''}.`;
    const label = isEditable(site)
      ? this.candidates(choice).find((each) => this.works(site, services, each))
      : undefined;
    if (!label) {
      if (isWide)
        this.outcome.findings.push(
          finding(
            isEditable(site) ? 'wide-selector' : 'uneditable-selector',
            'warning',
            site,
            problem,
            'Give its Services a label of their own, and add it to this selector.',
          ),
        );
      return;
    }
    this.outcome.attributions.push({ site, owners: services, evidence });
    const identity = owner && this.identities.labels.get(owner);
    const wait = identity && reasonToWait(site, owner, [requireLabel(identity)], this.context);
    if (wait)
      this.outcome.findings.push(
        finding(
          'unfinished-fix',
          'warning',
          site,
          `${problem} Step 1 of 2: it is narrowed with its Services, which wait for ${formatLabels([identity])} while ${wait}.`,
          NEXT_STEP,
        ),
      );
    else this.narrow(site, services, label, `${problem} Added ${formatLabels([label])} to it and to its Services.`);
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
    if (!services || !this.works(site, services, label)) return false;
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

  private candidates({ services, owner }: Choice): Label[] {
    const { object } = services[0] as Labelled;
    const own = (name: string): Label => ({ key: WORKLOAD_KEY, value: toLabelValue(name) });
    const ofOwner = owner
      ? [
          this.identities.labels.get(owner) ?? labelOf(owner.labels, NAME_KEY),
          own(stemOf(owner.object.name)),
          own(owner.object.name),
        ]
      : [];
    return [...ofOwner, own(object.name)].filter((label) => label !== undefined);
  }

  private labelsOf(service: Labelled): Labelled['labels'] {
    return withLabels(service.labels, this.given.get(service) ?? []);
  }

  private works(site: Site, services: Services, label: Label): boolean {
    const { inventory, settings } = this.context;
    const wanted = new Set(services);
    const canCarry = (service: Labelled): boolean => {
      const { object } = service;
      const labels = this.labelsOf(service);
      if (labels.has(label.key)) return hasLabel(labels, label);
      if (!inventory.owns(object) || object.encrypted || isWaived(object, 'wide-selector', settings)) return false;
      return (
        inventory.selectorsOver('services').affected(labels, withLabels(labels, [label]), object.namespace).length === 0
      );
    };
    const bearers = this.bearers.get(formatLabels([label])) ?? [];
    const isExclusive = (service: Labelled): boolean =>
      wanted.has(service) ||
      (service.object.namespace !== services[0]?.object.namespace && site.scope !== 'any' && site.scope.length === 1);
    // Another monitor that was narrowed by this label must not gain these Services.
    const isShared =
      bearers.some((bearer) => bearer.object.namespace === services[0]?.object.namespace) &&
      services.some((service) => !hasLabel(this.labelsOf(service), label));
    return (
      !pins(site.selector, label) &&
      !isShared &&
      inventory.targetsOf(site, narrowed(site.selector, [label])).every((service) => wanted.has(service)) &&
      bearers.every((bearer) => isExclusive(bearer) || !matches(site.selector, bearer.labels)) &&
      services.every(canCarry)
    );
  }

  private narrow(site: Site, services: Services, label: Label, message: string): void {
    const { edits, aims, findings } = this.outcome;
    for (const service of services.filter((each) => !hasLabel(this.labelsOf(each), label))) {
      append(this.given, service, label);
      edits.push(setLabel(service.object, METADATA_LABELS, label));
    }
    for (const service of services) append(this.bearers, formatLabels([label]), service);
    edits.push(setLabel(site.object, labelsPath(site), label));
    aims.push({ site, reach: services });
    findings.push(finding('wide-selector', 'fixed', site, message));
  }
}
