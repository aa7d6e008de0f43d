// Which workload takes over the identity label of one that has left the input, so that its selectors need not widen.
import { groupBy, only, unique } from '../../collections.ts';
import type { Label } from '../../kubernetes/labels.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import { launchOf, looseProgramOf, programOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { declaredTargets } from '../annotations.ts';
import type { Context } from '../context.ts';
import { ADDED_KEYS } from './candidates.ts';
import { byProgram } from './collisions.ts';
import { mayLabel } from './exemptions.ts';
import { targetedIn } from './owners.ts';

type Workloads = readonly Workload[];

/** A selector that is deployed narrowed by this label, to a workload that has left the input. */
export interface Vacancy {
  selector: Selector;
  label: Label;
  /** What the deployed selector reaches: the old one, and until that is pruned perhaps its heir too. */
  running: Workloads;
  /** Those of them that have left, and the others as the input has them. */
  left: Workloads;
  staying: Workloads;
}

interface Claim {
  vacancy: Vacancy;
  heir: Workload;
  strength: number;
}

/** The new workloads under the selector that have the label, or that lack its key and `mayGetIt`. */
export function newcomersUnder(
  selector: Selector,
  { key, value }: Label,
  mayGetIt: (workload: Workload) => boolean,
  { inventory, baseline }: Context,
): Workload[] {
  return inventory
    .reach(selector)
    .filter(({ object }) => inventory.owns(object) && !baseline?.deployed(object) && !baseline?.isUnknown(object))
    .filter((each) =>
      each.labels.has(key) ? each.labels.get(key) === value : ADDED_KEYS.includes(key) && mayGetIt(each),
    );
}

function candidatesFor({ selector, label, staying }: Vacancy, context: Context): Workloads {
  return staying.length > 0 ? staying : newcomersUnder(selector, label, (each) => mayLabel(each, context), context);
}

/** As web is to web-v2 and to shop-web. */
function namesAreRelated(a: Workload, b: Workload): boolean {
  const [one, other] = [`-${a.object.name}-`, `-${b.object.name}-`];
  return one.includes(other) || other.includes(one);
}

/** How much speaks for a workload of the same program being the old one renamed. Nothing, if it has another subcommand. */
function likeness(old: Workload, workload: Workload, label: Label): number {
  if (workload.labels.has(label.key)) return Number.MAX_SAFE_INTEGER;
  const [before, now] = [launchOf(old), launchOf(workload)];
  if (before.subcommand !== now.subcommand) return 0;
  return 1 + [namesAreRelated(old, workload), before.args === now.args, before.env === now.env].filter(Boolean).length;
}

function strongest(claims: readonly Claim[]): Claim[] {
  const most = claims.reduce((max, { strength }) => Math.max(max, strength), 1);
  return claims.filter(({ strength }) => strength === most);
}

/**
 * By the old workload, the one that the `targets` annotation of any of its selectors now names. Another program does
 * not count: the old one may live on in another application, and nothing would then set the two apart.
 */
function namedHeirs(vacancies: readonly Vacancy[], context: Context): Map<Workload, Workload | undefined> {
  const named = vacancies.flatMap((vacancy) => {
    const { object } = vacancy.selector;
    const isSingle = declaredTargets(object)?.length === 1;
    const heir = isSingle && only(targetedIn(object, candidatesFor(vacancy, context), context.inventory));
    const isSame = heir && vacancy.left.every((old) => looseProgramOf(old) === looseProgramOf(heir));
    return isSame ? vacancy.left.map((old) => ({ old, heir })) : [];
  });
  return new Map(
    [...groupBy(named, ({ old }) => old)].map(([old, all]) => [old, only(unique(all.map(({ heir }) => heir)))]),
  );
}

/** `mayOwn` says whether the selector could be that workload's at all. */
export function findHeirs(
  vacancies: readonly Vacancy[],
  mayOwn: (vacancy: Vacancy, workload: Workload) => boolean,
  context: Context,
): Map<Selector, Workload> {
  const named = namedHeirs(vacancies, context);
  const spokenFor = new Set(named.values());
  const claimFor = (vacancy: Vacancy): Claim | undefined => {
    const old = vacancy.left[0] as Workload;
    const claim = (heir: Workload, strength: number): Claim[] =>
      mayOwn(vacancy, heir) ? [{ vacancy, heir, strength }] : [];
    const chosen = named.get(old);
    if (chosen) return only(claim(chosen, 1));
    if (named.has(old) || byProgram(vacancy.running).size > 1) return undefined;
    if (vacancy.staying.length > 0) return only(vacancy.staying.flatMap((each) => claim(each, 1)));
    const alike = candidatesFor(vacancy, context).filter(
      (each) => programOf(each) === programOf(old) && !spokenFor.has(each),
    );
    return only(strongest(alike.flatMap((each) => claim(each, likeness(old, each, vacancy.label)))));
  };
  // Pods have one value for a key, so of two old workloads only the likelier hands its label on.
  const claims = groupBy(
    vacancies.flatMap((each) => claimFor(each) ?? []),
    ({ vacancy, heir }) => `${heir.object.id} ${vacancy.label.key}`,
  );
  const upheld = [...claims.values()].flatMap((rivals) => {
    const value = only(unique(strongest(rivals).map(({ vacancy }) => vacancy.label.value)));
    return rivals.filter(({ vacancy }) => vacancy.label.value === value);
  });
  return new Map(upheld.map(({ vacancy, heir }) => [vacancy.selector, heir]));
}
