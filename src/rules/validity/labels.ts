import { flatMap, groupBy } from '../../collections.ts';
import { isFromServer } from '../../kubernetes/immutability/applied.ts';
import { rowsFor } from '../../kubernetes/immutability/changes.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isHook } from '../../kubernetes/sync-markers.ts';
import { formatPath } from '../../manifests/value.ts';
import type { Context } from '../context.ts';
import { whenRejected } from '../phrases.ts';
import { finding, type Check, type Finding } from '../rule.ts';
import { isSent } from './applied.ts';
import { labelFaultsOf, MAX_ANNOTATION_BYTES, type LabelFault } from './label-faults.ts';

/** Gravest first. */
const OUTCOMES = ['rejected', 'if-sent', 'if-unfilled', 'if-new', 'tolerated', 'fails-later'] as const;

type Outcome = (typeof OUTCOMES)[number];

/** What other tools fill in: kustomize's vars, envsubst, templates and argocd-vault-plugin. Go prints `<nil>` by mistake. */
const OTHER_PLACEHOLDER = /\$[({A-Za-z_]|\{\{|<(?!nil>)[^\s<>]+>|^__\w+__$|^ref\+\w+:\/\//;

const SHOWN_KEY_LENGTH = 320;

function toleranceOf(
  fault: LabelFault,
  object: KubeObject,
  { baseline, host, settings }: Context,
): Outcome | undefined {
  if (!baseline || isHook(object, host)) return undefined;
  const { toleratedWith = [] } = fault.place;
  const deployed = baseline.deployed(object);
  const { isAbridged, isStandIn, isLive } = baseline.snapshot;
  if (!deployed || isAbridged || isStandIn) {
    const isUnlisted = isLive && object.namespace === '' && rowsFor(settings.immutableFields, object.type).length === 0;
    return toleratedWith.length > 0 && (deployed || isUnlisted || baseline.isUnknown(object)) ? 'if-new' : undefined;
  }
  const isExcuse = ({ place, text, path }: LabelFault): boolean =>
    (!place.isNoExcuse && toleratedWith.some((group) => place.toleratedWith?.includes(group))) ||
    // This server has stored it, whatever others do.
    (isFromServer(deployed) && text === fault.text && path.join() === fault.path.join());
  return labelFaultsOf(deployed).some(isExcuse) ? 'tolerated' : undefined;
}

function outcomeOf(fault: LabelFault, object: KubeObject, context: Context): Outcome | undefined {
  const sent = isSent(object, context, fault.path);
  const mayBeFilled = OTHER_PLACEHOLDER.test(fault.text);
  if (sent === false && !isHook(object, context.host)) return undefined;
  if (fault.place.isUnchecked) return mayBeFilled ? undefined : 'fails-later';
  if (mayBeFilled && context.host.appliedBy === undefined) return 'if-unfilled';
  return toleranceOf(fault, object, context) ?? (sent === true ? 'rejected' : 'if-sent');
}

function decide(object: KubeObject, context: Context): { fault: LabelFault; outcome: Outcome }[] {
  return flatMap(labelFaultsOf(object), (fault) => {
    const outcome = outcomeOf(fault, object, context);
    return outcome ? [{ fault, outcome }] : [];
  });
}

export function hasRejectedLabel(object: KubeObject, context: Context): boolean {
  return decide(object, context).some(({ outcome }) => outcome === 'rejected');
}

const CHARACTERS = 'up to 63 letters, digits, "-", "_" or ".", with a letter or digit at each end';
const KEY_REMEDY = `Use ${CHARACTERS}. A DNS name and "/" may stand before that.`;

function wordsFor({ part, key: whole, problem, path }: LabelFault, others: number): [fault: string, remedy: string] {
  const key = whole.slice(0, SHOWN_KEY_LENGTH);
  const field = formatPath(path.at(-1) === whole ? path.slice(0, -1) : path);
  const where = `in ${field}${others > 0 ? ` and ${others} more ${others === 1 ? 'place' : 'places'}` : ''}`;
  if (part === 'name') return [`Its name ${problem} into its pods' label ${key}.`, 'Shorten the name.'];
  if (part === 'size')
    return [
      `The annotations ${where} ${problem}, and the limit is ${MAX_ANNOTATION_BYTES}.`,
      `Shorten ${key}, or move it to a ConfigMap.`,
    ];
  if (part === 'value')
    return [`The value of ${key} ${where} is no legal label value: it ${problem}.`, `Use a string of ${CHARACTERS}.`];
  return [`"${key}" ${where} is no legal ${part === 'key' ? 'label key' : part}: it ${problem}.`, KEY_REMEDY];
}

function costOf(outcome: Outcome, { host }: Context): string {
  const rejection = `The API server would reject the object ${whenRejected(host)}`;
  return {
    rejected: `${rejection}.`,
    'if-sent': 'This sync may not apply the object, but the API server rejects it whenever it is applied.',
    'if-unfilled': `${rejection}, unless a later step fills that in.`,
    'if-new': `${rejection}, unless the deployed one has such a fault already.`,
    tolerated:
      'The deployed object has such a fault already, so the API server may take an update. It rejects a new object.',
    'fails-later': 'The API server does not check that, so it fails only when a controller uses it.',
  }[outcome];
}

/** One finding for each bad label of an object, however many places repeat it. */
export const checkLabels: Check = (context) =>
  flatMap(context.inventory.objects, (object): Finding[] => {
    const all = decide(object, context);
    if (all.length === 0) return [];
    all.sort((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));
    const alike = groupBy(all, ({ fault: { part, key, text } }) => JSON.stringify([part, key, text]));
    return [...alike.values()].flatMap((group) =>
      group.slice(0, 1).map(({ fault, outcome }) => {
        const [what, remedy] = wordsFor(fault, group.length - 1);
        const [severity, at] = [outcome === 'rejected' ? 'error' : 'warning', { object, path: fault.path }] as const;
        return finding('invalid-label', severity, at, { problem: what, cost: costOf(outcome, context) }, remedy);
      }),
    );
  });
