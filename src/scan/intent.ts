// Whom a selector is meant for: the selector rules' attribution, with what only a cluster shows.
import { memoize } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { declaredPorts, podSpecOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { toJson, valueAt } from '../manifests/value.ts';
import type { Context } from '../rules/context.ts';
import { AlikeSelectors } from '../rules/selectors/alike.ts';
import { Attributor } from '../rules/selectors/attribute.ts';
import { collisionsAmong, isScaffold, jobsIn } from '../rules/selectors/collisions.ts';
import type { Evidence } from '../rules/selectors/decisions.ts';
import type { Identities } from '../rules/selectors/identity.ts';
import { findOwner, governedBy, targetPortsOf } from '../rules/selectors/owners.ts';
import { roleOf } from '../rules/selectors/roles.ts';
import { possibleVariants } from '../rules/selectors/variants.ts';
import { areKin, makersOf } from './lineage.ts';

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

const argumentsOf = memoize((workload: Workload) =>
  toJson(
    podSpecOf(workload)
      .each('containers[].args')
      .map(({ value }) => value ?? null),
  ),
);

const declaresAny = (workload: Workload, ports: Iterable<string | number>): boolean =>
  [...ports].some((port) => declaredPorts(workload).has(port));

const isHeadless = ({ body }: KubeObject): boolean => valueAt(body, ['spec', 'clusterIP']) === 'None';

/** As a chart's worker is: the server's image, with other arguments and none of its ports. */
function hasAnotherTask({ object }: Selector, owner: Workload, other: Workload): boolean {
  const ports = object.type === 'Service' ? targetPortsOf(object) : [...declaredPorts(owner)];
  const lacksPorts = declaresAny(owner, ports) && !declaresAny(other, ports);
  return !isHeadless(object) && lacksPorts && argumentsOf(owner) !== argumentsOf(other);
}

const lessPlatform = ({ object }: Workload): string => object.name.replace(/-(linux|windows|win|amd64|arm64)$/, '');
const imageOf = (workload: Workload): string | undefined => podSpecOf(workload).each('containers[].image')[0]?.string();

/** Its builds for other platforms and, under the Service that names its pods, the other roles of its image. */
function counterpartsOf(selector: Selector, owner: Workload, reach: Workloads): Workloads {
  const isRing = governedBy(selector, reach).includes(owner) && isHeadless(selector.object);
  const isBuild = (each: Workload): boolean => each.kind === owner.kind && lessPlatform(each) === lessPlatform(owner);
  return reach.filter(
    (each) => isBuild(each) || (isRing && !each.kind.runsToCompletion && imageOf(each) === imageOf(owner)),
  );
}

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
    return (
      this.byTwin(selector, reach) ??
      this.byPort(selector, running, reach) ??
      (found && this.byElimination(selector, running, reach, false))
    );
  }

  /** The owner, with what shares the selector on purpose: its custom resource's other workloads, and its canaries. */
  private withCompany(selector: Selector, owner: Workload, reach: Workloads): Workloads {
    const company = new Set([owner, ...governedBy(selector, reach), ...this.canariesOf(selector, owner, reach)]);
    if (company.size === 1 && makersOf(owner.object).length === 0) return [owner];
    const isKin = (each: Workload): boolean => areKin(owner.object, each.object);
    return [owner, ...reach.filter((each) => each !== owner && (company.has(each) || isKin(each)))];
  }

  private canariesOf(selector: Selector, owner: Workload, reach: Workloads): Workloads {
    if (isScaffold(selector.query, this.context.settings)) return [];
    const variants = possibleVariants(selector.object, owner, reach);
    if (variants.length > 1 && this.alike.eachHasItsOwn(selector, variants)) return [];
    return [
      ...variants.filter((each) => !hasAnotherTask(selector, owner, each)),
      ...counterpartsOf(selector, owner, reach),
    ];
  }

  /** Operators do join the pods of two resources, as for a ring of two data centres, but their selectors are then apart. */
  private byOperator(selector: Selector, made: Workloads, reach: Workloads): Intent {
    const colliding = collisionsAmong(this.context.inventory)(reach);
    const isRival = (each: Workload): boolean => makersOf(each.object).length > 0 && colliding.has(each);
    const variants = isScaffold(selector.query, this.context.settings)
      ? []
      : made.flatMap((owner) => possibleVariants(selector.object, owner, reach)).filter((each) => !isRival(each));
    const owners = [...new Set([...made, ...governedBy(selector, reach), ...variants])];
    return { type: 'meant', owners, evidence: 'owner reference', isKnownToRules: false };
  }

  private byEvidence(selector: Selector, reach: Workloads): Extract<Intent, { type: 'meant' }> | undefined {
    const owner = findOwner(selector, reach, this.context);
    if (!owner) return undefined;
    const owners = this.withCompany(selector, owner.workload, reach);
    return { type: 'meant', owners, evidence: owner.evidence, isKnownToRules: false };
  }

  /** Two like Services over the same pods, each named for one of the workloads, are not both meant for all of them. */
  private byTwin(selector: Selector, reach: Workloads): Intent | undefined {
    const servers = reach.filter(({ kind }) => !kind.runsToCompletion);
    const isService = selector.location.role === 'service' && !isHeadless(selector.object);
    const hasTwins =
      isService && servers.length > 1 && this.alike.hasTwin(selector) && this.alike.eachHasItsOwn(selector, servers);
    return hasTwins ? this.byEvidence(selector, reach) : undefined;
  }

  /** Workloads whose own selectors are apart may share a Service, but not one for a port that only its owner has. */
  private byPort(selector: Selector, running: Workloads, reach: Workloads): Intent | undefined {
    const ports = isHeadless(selector.object) ? [] : targetPortsOf(selector.object);
    const meant = ports.length > 0 ? this.byEvidence(selector, reach) : undefined;
    const owner = meant?.owners[0];
    if (!meant || !owner || !running.includes(owner) || !declaresAny(owner, ports)) return undefined;
    const serving = reach.filter((each) => !each.kind.runsToCompletion && declaresAny(each, ports));
    return { ...meant, owners: [...new Set([...meant.owners, ...serving])] };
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
