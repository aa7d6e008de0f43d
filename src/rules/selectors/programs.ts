// A Service over workloads whose own selectors are apart. Zones and gossip rings share one on purpose, but a chart's
// labels also put its web pods behind its database's Service.
import { memoize } from '../../collections.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import { declaredPorts, imageNameOf, podSpecOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { toJson } from '../../manifests/value.ts';
import type { Context } from '../context.ts';
import type { AlikeSelectors } from './alike.ts';
import { findOwner, governedBy, type Owner } from './owners.ts';
import { isHeadless, namedPortsOf, targetPortsOf } from './traffic.ts';
import { possibleVariants } from './variants.ts';

type Workloads = readonly Workload[];

/** A Service over more than this is wide on purpose. */
const MAX_WORKLOADS = 100;

const argumentsOf = memoize((workload: Workload) =>
  toJson(
    podSpecOf(workload)
      .each('containers[].args')
      .map(({ value }) => value ?? null),
  ),
);

const declaresAny = (workload: Workload, ports: Iterable<string | number>): boolean =>
  [...ports].some((port) => declaredPorts(workload).has(port));

/** As a chart's worker is: the server's image, with other arguments and none of its ports. */
function hasAnotherTask({ object }: Selector, owner: Workload, other: Workload): boolean {
  const ports = object.type === 'Service' ? targetPortsOf(object) : [...declaredPorts(owner)];
  const lacksPorts = declaresAny(owner, ports) && !declaresAny(other, ports);
  return !isHeadless(object) && lacksPorts && argumentsOf(owner) !== argumentsOf(other);
}

const lessPlatform = ({ object }: Workload): string => object.name.replace(/-(linux|windows|win|amd64|arm64)$/, '');

/** Its canaries, its builds for other platforms and, under a headless Service, the other roles of its image. */
export function companyOf(selector: Selector, owner: Workload, reach: Workloads, alike: AlikeSelectors): Workloads {
  const variants = possibleVariants(selector.object, owner, reach);
  if (variants.length > 1 && alike.eachHasItsOwn(selector, variants)) return [];
  const isRing = governedBy(selector, reach).includes(owner) && isHeadless(selector.object);
  const isBuild = (each: Workload): boolean => each.kind === owner.kind && lessPlatform(each) === lessPlatform(owner);
  const isRole = (each: Workload): boolean => !each.kind.runsToCompletion && imageNameOf(each) === imageNameOf(owner);
  return [
    ...variants.filter((each) => !hasAnotherTask(selector, owner, each)),
    ...reach.filter((each) => isBuild(each) || (isRing && isRole(each))),
  ];
}

interface Strangers {
  owner: Owner;
  /** They get its requests, and are not what it is for. */
  strangers: Workloads;
}

export function strangersUnder(selector: Selector, alike: AlikeSelectors, context: Context): Strangers | undefined {
  const { object } = selector;
  const reach = context.inventory.reach(selector);
  const found = object.type === 'Service' && reach.length <= MAX_WORKLOADS && findOwner(selector, reach, context);
  if (!found) return undefined;
  const [owner, ports, named] = [found.workload, targetPortsOf(object), namedPortsOf(object)];
  const servers = reach.filter(({ kind }) => !kind.runsToCompletion);
  const company = new Set([owner, ...governedBy(selector, reach), ...companyOf(selector, owner, reach, alike)]);
  // Two like Services over the same pods, each named for one of the workloads, are not both meant for all of them.
  const hasTwins = !isHeadless(object) && alike.hasTwin(selector) && alike.eachHasItsOwn(selector, servers);
  const isItsOwn = found.evidence === 'serviceName' || object.name.replace(/-(svc|service)$/, '') === owner.object.name;
  const isStranger = (each: Workload): boolean => {
    const isOtherProgram = imageNameOf(each) !== imageNameOf(owner);
    if (hasTwins || (isOtherProgram && isItsOwn)) return true;
    return !declaresAny(each, ports) && declaresAny(owner, ports) && (isOtherProgram || !isHeadless(object));
  };
  const isReached = (each: Workload): boolean => !named || declaresAny(each, named);
  const strangers = servers.filter((each) => !company.has(each) && isReached(each) && isStranger(each));
  return strangers.length > 0 ? { owner: found, strangers } : undefined;
}
