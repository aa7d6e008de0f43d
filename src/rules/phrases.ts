import { cached, memoize } from '../collections.ts';
import { NAMING_KEYS } from '../kubernetes/labels.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import {
  formatRequirements,
  holds,
  requirementsBeyond,
  type LabelQuery,
  type Requirement,
} from '../kubernetes/selectors/query.ts';
import { isHook } from '../kubernetes/sync-markers.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import type { Context, Host } from './context.ts';
import type { Cause } from './told.ts';

const SHOWN = 5;

type Named = readonly { object: KubeObject }[];

/** Thousands of selectors can share both lists. */
const firstOthers = memoize<Named, WeakMap<Named, Named>>(() => new WeakMap());

/** A few of the items, and a count of the rest: a message never grows with the input. */
export function some<Item>(items: readonly Item[], describe: (item: Item) => string, total = items.length): string {
  const shown = items.slice(0, SHOWN).map(describe);
  const words = total > shown.length ? [...shown, `${total - shown.length} more`] : shown;
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} and ${words.at(-1)}` : words.join('');
}

export function clipped(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}

export function names(items: readonly { object: KubeObject }[], total = items.length): string {
  return some(items, ({ object }) => nameOf(object), total);
}

/** The names of `items` less `except`, which are among them. */
export function otherNames(items: Named, except: Named): string {
  const shown = cached(firstOthers(except), items, () => {
    const excepted = new Set(except);
    return items.slice(0, SHOWN + except.length).filter((item) => !excepted.has(item));
  });
  return names(shown, items.length - except.length);
}

/** What a workload's pods, or a Service, have in place of the labels that the query asks for. */
export function describeMiss({ requirements }: LabelQuery, { object, labels }: Labelled): string {
  const isRespelling = ({ values }: Requirement, [key, value]: [string, string]): boolean =>
    NAMING_KEYS.includes(key) && values.includes(value) && !requirements.some((each) => each.key === key);
  const instead = (asked: Requirement): string => {
    const { key } = asked;
    if (labels.has(key)) return `${key}=${labels.get(key)}`;
    const other = NAMING_KEYS.includes(key) && [...labels].find((each) => isRespelling(asked, each));
    return other ? other.join('=') : `no label ${key}`;
  };
  const off = requirements.filter((each) => !holds(each, labels));
  return `${object.type === 'Service' ? 'that has' : 'its pods have'} ${some(off, instead)}`;
}

/** How the report of an edit begins. Where the host applies the input, the edit is only proposed. */
export const verbToAdd = ({ appliesInput }: Host): string => (appliesInput ? 'Add' : 'Added');

/** When in a sync a rejection comes. */
export function whenRejected({ dryRunsFirst }: Host): string {
  return dryRunsFirst ? "in Flux's dry run, which holds back the rest of the sync too" : 'half-way through the sync';
}

export const GIVE_BASELINE =
  'Say what is deployed with --live or --baseline FILE, or that nothing is with --first-install.';

/** For any refusal of a selector change. */
export function waysToMove(object: KubeObject, host: Host): string {
  if (isHook(object, host)) return 'change the selector at its source, since each run of a hook makes it anew';
  return WORKLOAD_KINDS.get(object.type)?.migration
    ? 'change the selector without downtime, with "syncguard migrate"'
    : 'deploy the workload under a new name ("syncguard migrate" does not cover this kind)';
}

/** One label in a kustomization or a chart changes many selectors. */
export function causeOfMove(object: KubeObject, { inventory, baseline }: Context, share: string): Cause | undefined {
  const own = inventory.selectorsIn(object).find(({ location }) => location.role === 'controller');
  const [from, to] = [own && baseline?.deployedSelector(own)?.query, own?.query];
  const added = from && to ? requirementsBeyond(to, from).map((each) => formatRequirements([each])) : [];
  return added.length > 0
    ? { problem: `The input puts ${added.sort().join(',')} into deployed selectors.`, share }
    : undefined;
}
