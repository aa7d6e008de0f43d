import { hasImmutableSelector, SELECTOR_PATH } from '../../kubernetes/immutability/changes.ts';
import { isNothing } from '../../kubernetes/immutability/differences.ts';
import { IDENTITY_KEYS } from '../../kubernetes/labels.ts';
import { isFromHelm } from '../../kubernetes/provenance.ts';
import { hasOpaqueValue, matches } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import { isReplaced } from '../../kubernetes/sync-markers.ts';
import { ALLOW_RESTART_REMEDY } from '../../replay/harm.ts';
import type { Context } from '../context.ts';
import { recreationCostOf } from '../kinds.ts';
import { causeOfMove, clipped, names, some, waysToMove, whenRejected } from '../phrases.ts';
import { finding, type Finding, type Severity } from '../rule.ts';
import { sentences, type Told } from '../told.ts';
import type { Breach } from './breaches.ts';
import { changesOf, describeChange } from './describe-change.ts';
import type { GateDecision } from './gate.ts';

const BE_SURE = 'Compare with the cluster, with every value filled in, to be sure.';
const GONE = { hook: 'it was a hook', ttl: 'it has a TTL' };

type Of<Outcome> = Extract<GateDecision, { outcome: Outcome }>;

const MAX_QUOTED_LENGTH = 300;
const ASK_SERVER = 'A dry run on the server tells: "kubectl apply --dry-run=server".';

/** What keeps a verdict open, and what settles it. */
const DOUBTS: Readonly<Record<NonNullable<Breach['doubt']>, readonly [cause: string, remedy: string]>> = {
  hidden: ['a value is a placeholder, or is not of its type', BE_SURE],
  unsupported: ['syncguard cannot evaluate that rule', ASK_SERVER],
  'too-costly': ['that takes too long to evaluate', ASK_SERVER],
  misses: ['that rule reads a field that no manifest sets', BE_SURE],
  status: ['that rule reads the status, which the baseline lacks', BE_SURE],
  conversion: ['a webhook converts between the two versions', BE_SURE],
  apply: ['the baseline does not show which of the deployed values the sync keeps', ASK_SERVER],
  definition: ['its CRD changes too, and either one may be in force', 'Sync the CRD first.'],
  release: ["that depends on the cluster's version", 'Compare with the cluster to be sure.'],
  provider: [
    "syncguard does not know this provider's webhook",
    'Add a template with a new name and point the reference at it, which replaces the machines.',
  ],
};

function quoted(text: string): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return `"${clipped(line, MAX_QUOTED_LENGTH)}"`;
}

function describeRule({ field, row, says, doubt }: Breach): string {
  if (says !== undefined) return `Its CRD says ${quoted(says)}${field && ` of ${field}`}.`;
  if (doubt === 'provider') return 'Most machine templates are immutable.';
  if (doubt === 'release') return `Kubernetes before 1.${row?.changedIn} rejects this change to ${field}.`;
  return `${field} is immutable.`;
}

function describeBreach(breach: Breach): Told {
  if (breach.doubt === 'too-costly' && breach.says === undefined) return { problem: 'Its CRD has rules for updates.' };
  return { problem: describeRule(breach), inWords: `The input ${describeChange(breach)}.`, changes: changesOf(breach) };
}

function waysOut(
  { object, deployed }: GateDecision,
  { row, differences, unset }: Breach,
  { settings, host }: Context,
): string {
  if (unset.length > 0)
    return `Set ${some(unset, (name) => `\${${name}}`)} in the Flux Kustomization's postBuild. Nothing fills it in here.`;
  const lost = recreationCostOf(object).data?.(deployed.body);
  const anew = lost
    ? `Deleting or renaming the object loses ${lost}, so make a new one beside it and copy the data first.`
    : 'Or give the object a new name, or delete it before the sync.';
  if (row) return `Restore the field. ${row.advice ?? anew}`;
  // A template cannot have both values of a label.
  const changesValue = differences.some(
    ({ path, before, after }) => path[2] === 'matchLabels' && typeof before === 'string' && typeof after === 'string',
  );
  const isFromKustomize = differences.every(({ before }) => isNothing(before)) && !isFromHelm(object);
  const how = isFromKustomize
    ? ' (in kustomize, use labels with includeTemplates in place of commonLabels or includeSelectors)'
    : '';
  const keep =
    settings.keepSelectors || host.appliesInput || changesValue
      ? ''
      : `Or keep the deployed one with ${host.keepSelectors ?? '--keep-selectors'}. `;
  const mayBeOurs =
    !host.appliesInput &&
    differences.some(({ path, after }) => isNothing(after) && IDENTITY_KEYS.includes(String(path.at(-1)))) &&
    differences.some(({ after }) => !isNothing(after));
  const ours = mayBeOurs ? ' If syncguard added the label that is removed, it keeps it once the rest is restored.' : '';
  return `Restore the selector${how}. ${keep}Or ${waysToMove(object, host)}.${ours}`;
}

/** The Services that the sync moves to pods which a rejected workload will never have. */
function describeStranded(
  { object, deployed }: GateDecision,
  { inventory, baseline, host }: Context,
): string | undefined {
  const [next, running] = [inventory.workloadRunBy(object), baseline?.inventory.workloadRunBy(deployed)];
  if (!next || !running || host.dryRunsFirst) return undefined;
  const moved = inventory
    .selectorsOver('pods', 'service')
    .selecting(next.labels, object.namespace)
    .flat()
    .filter((each) => inventory.owns(each.object) && !matches(each.query, running.labels))
    .filter((each) => baseline?.deployedSelector(each));
  return moved.length > 0
    ? `${names(moved)} would change all the same, and lose ${moved.length > 1 ? 'their' : 'its'} pods until you revert.`
    : undefined;
}

function describeRejection(decision: Of<'rejected'>, breach: Breach, context: Context): Finding {
  const { object, deployed, mayBeGone } = decision;
  const { cost, data } = recreationCostOf(object);
  const lost = data?.(deployed.body);
  const outcome = sentences(
    // People set Replace to get past a rejection, and then add Force without knowing what it costs.
    isReplaced(object, deployed, context.host) &&
      `Argo CD's Replace=true does not get past this, and adding Force=true would recreate it${lost ? `, which loses ${lost}` : `: ${cost}`}.`,
    mayBeGone && `The deployed one may be gone by now, since ${GONE[mayBeGone]}.`,
  );
  const rejection = `The API server would reject it ${whenRejected(context.host)}.`;
  const stranded = breach.row ? undefined : describeStranded(decision, context);
  const cause = breach.row ? undefined : causeOfMove(object, context, sentences(describeRule(breach), stranded));
  const message = {
    ...describeBreach(breach),
    cost: sentences(rejection, stranded),
    outcome,
    cause: cause && { ...cause, cost: rejection },
  };
  const [rule, at] = [breach.row ? 'immutable-field' : 'immutable-selector', { object, path: breach.path }] as const;
  return finding(rule, mayBeGone ? 'warning' : 'error', at, message, waysOut(decision, breach, context));
}

function describeUnasked({ object }: Of<'recreated'>, breach: Breach, { host }: Context): Finding {
  const told = (end: string): Told => ({
    ...describeBreach(breach),
    cost: `Argo CD deletes it and creates it again${end}.`,
  });
  const at = { object, path: breach.path };
  if (host.sync) return finding('recreated', 'note', at, told(''));
  const unless =
    'unless the Application sets ServerSideApply=true or Replace=true, under which the sync fails half-way';
  return finding('recreated', 'warning', at, told(`, ${unless}`), 'In that case, give it a new name.');
}

function describeRecreation({ object, marker, loses, isOurDoing }: Of<'recreated'>, breach?: Breach): Finding {
  const { cost, instead } = recreationCostOf(object);
  const say = (severity: Severity, message: string | Told, remedy: string): Finding =>
    finding('recreated', severity, { object, path: breach?.path }, message, `Remove the marker${remedy}`);
  const told = (end: string): Told =>
    breach
      ? { ...describeBreach(breach), cost: `By ${marker} it will be recreated${end}.` }
      : { problem: `By ${marker} it will be recreated whenever it is synced${end}.` };
  const restore = breach ? ' from the manifest and the live object, and restore the field.' : '.';
  if (loses) return say('error', told(`, which loses ${loses}`), restore);
  if (!isOurDoing)
    return say('warning', told(`: ${cost}`), ` if that is not wanted${instead ? `, and ${instead}` : ''}.`);
  const message = `syncguard's own edit would have it recreated, by ${marker}: ${cost}.`;
  return say('error', message, breach ? '.' : `. Or: ${ALLOW_RESTART_REMEDY}`);
}

function describeDoubts({ object, breaches }: GateDecision, { inventory }: Context): Finding[] {
  const isOpen = ({ location, query }: Selector): boolean =>
    location.role === 'controller' && query.requirements.some(hasOpaqueValue);
  if (breaches.length === 0 && hasImmutableSelector(object) && inventory.selectorsIn(object).some(isOpen)) {
    const message = 'The selector holds a placeholder, so only its text was compared. It changes if the variable does.';
    return [finding('not-compared', 'note', { object, path: SELECTOR_PATH }, message)];
  }
  return breaches.flatMap((breach) => {
    if (breach.certain) return [];
    const [cause, remedy] = breach.doubt ? DOUBTS[breach.doubt] : [undefined, BE_SURE];
    const open = cause
      ? `Whether the API server rejects it is not known, since ${cause}.`
      : 'Whether that differs from what is deployed could not be compared.';
    return finding(
      'not-compared',
      'warning',
      { object, path: breach.path },
      { ...describeBreach(breach), outcome: open },
      remedy,
    );
  });
}

export function describeGate(decision: GateDecision, context: Context): Finding[] {
  const { object, deployed, breaches } = decision;
  const certain = breaches.filter((breach) => breach.certain);
  if (decision.outcome === 'unknown') {
    const told = certain[0] && describeBreach(certain[0]);
    const problem = `A placeholder hides whether this is the deployed ${deployed.name}, so it is treated as deployed.`;
    const message = { ...told, problem: sentences(problem, told && `If it is, the sync fails: ${told.problem}`) };
    const isCompared = breaches.length > 0 || hasImmutableSelector(object);
    return isCompared ? [finding('not-compared', 'warning', { object }, message, BE_SURE)] : [];
  }
  const doubts = describeDoubts(decision, context);
  if (decision.outcome === 'updated') return doubts;
  if (decision.outcome === 'recreated' && decision.marker === undefined)
    return [...doubts, ...certain.map((breach) => describeUnasked(decision, breach, context))];
  if (decision.outcome === 'recreated') return [...doubts, describeRecreation(decision, certain[0])];
  return [...doubts, ...certain.map((breach) => describeRejection(decision, breach, context))];
}
