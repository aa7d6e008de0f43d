import { unique } from '../collections.ts';
import { subtract } from './addresses.ts';
import type { NetworkRole } from './network-fields.ts';
import { toRange, type Range } from './ranges.ts';
import { MACHINE } from './types.ts';

export interface Renumbering {
  /** The deployed ranges that go. */
  from: readonly Range[];
  to: readonly Range[];
}

const NUMBERED: readonly NetworkRole[] = ['pods', 'services', 'machines', 'vpc', 'envelope', 'link'];

const isConfigured = ({ object }: Range): boolean => object?.type !== MACHINE;

function notCovered(ranges: readonly Range[], by: readonly Range[]): Range[] {
  const cover = by.flatMap(({ spans }) => spans);
  return ranges.filter(({ spans }) => spans.some((span) => subtract(span, cover).length > 0));
}

function virtualChange(before: readonly Range[], after: readonly Range[]): Renumbering {
  const isAmong = (range: Range, others: readonly Range[]): boolean =>
    others.some((other) => notCovered([range], [other]).length + notCovered([other], [range]).length === 0);
  const added = after.filter((range) => !isAmong(range, before));
  // A range that is added beside the old ones, as for a dual stack, moves nothing.
  return { from: before.filter((range) => !isAmong(range, after)), to: added.length > 0 ? added : after };
}

/** Subnets and pools may grow, shrink, come and go, and addresses move on their link. Only a swap renumbers. */
function machineChange(before: readonly Range[], after: readonly Range[], links: readonly Range[]): Renumbering {
  const to = notCovered(after, before).filter(({ state, isPatchable }) => state === 'written' && !isPatchable);
  return { from: notCovered(before, [...after, ...links]), to };
}

export function renumberings(before: readonly Range[], after: readonly Range[]): Renumbering[] {
  const ofRole = (ranges: readonly Range[], role: NetworkRole): Range[] =>
    ranges.filter((range) => range.role === role && isConfigured(range));
  const changeIn = (role: NetworkRole): Renumbering[] => {
    const [old, next] = [ofRole(before, role), ofRole(after, role)];
    if ([...old, ...next].some(({ state }) => state !== 'written' && state !== 'assumed')) return [];
    if (role === 'pods' || role === 'services') {
      // Two defaults differ only where the kind of control plane was guessed.
      return [...old, ...next].every(({ state }) => state === 'assumed') ? [] : [virtualChange(old, next)];
    }
    return [machineChange(old, next, role === 'machines' ? ofRole(after, 'link') : [])];
  };
  const changes = (...roles: NetworkRole[]): Renumbering[] =>
    roles.flatMap(changeIn).filter(({ from, to }) => from.length > 0 && to.length > 0);
  return [...changes('pods', 'services'), ...changes('machines', 'vpc', 'envelope').slice(0, 1)];
}

/** The written ranges as a lock holds them, such as `pods 10.244.0.0/16`. */
export function toRecord(ranges: readonly Range[]): string[] {
  const kept = ranges.filter(
    (range) => range.state === 'written' && NUMBERED.includes(range.role) && isConfigured(range),
  );
  return unique(kept.map(({ role, text }) => `${role} ${text}`)).sort();
}

export function fromRecord(record: readonly string[]): Range[] {
  return NUMBERED.flatMap((role) =>
    record
      .filter((each) => each.startsWith(`${role} `))
      .map((each) => toRange(role, each.slice(role.length + 1), 'any')),
  );
}
