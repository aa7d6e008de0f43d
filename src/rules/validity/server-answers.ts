// What the API server's answers to a dry run mean for the sync.
import { groupBy, words } from '../../collections.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { hasSyncOption } from '../../kubernetes/sync-markers.ts';
import { hasPlaceholder, isOpaque, partsOf } from '../../manifests/placeholders.ts';
import { leavesOf, toJson, type Path } from '../../manifests/value.ts';
import type { Context, Host } from '../context.ts';
import type { GateDecision } from '../gate/gate.ts';
import type { Decision } from '../index.ts';
import { recreationCostOf } from '../kinds.ts';
import { clipped, some, whenRejected } from '../phrases.ts';
import { finding, type Finding } from '../rule.ts';
import type { Accepted, Answer, Refusal, Refused } from './answer.ts';
import { isSent } from './applied.ts';
import { hasRejectedConflict } from './conflicts.ts';
import { hasRejectedSwitch } from './kept-strategy.ts';
import { MAX_ANNOTATION_BYTES } from './label-faults.ts';
import { hasRejectedLabel } from './labels.ts';
import { awaitedBy, type Sync } from './same-sync.ts';

interface Judged extends Context {
  gate: readonly GateDecision[];
  decisions: readonly Decision[];
}

const MAX_MESSAGE_LENGTH = 1500;

/** Scripts and config files have variables of their own, and admission seldom reads them. */
const FREE_TEXT = words('args command env data stringData annotations');

/** Where a value is still to be filled in or decrypted. */
function openFields({ body }: KubeObject, { openVariables }: Host): Path[] {
  const isOpen = (text: string): boolean =>
    isOpaque(text) &&
    (!openVariables || !hasPlaceholder(text) || partsOf(text).variables.some((name) => openVariables.includes(name)));
  return leavesOf(body).flatMap(([path, text]) => (isOpen(text) ? [path] : []));
}

const bearsOnAdmission = (path: Path): boolean => !path.some((step) => FREE_TEXT.includes(String(step)));

function restsOnPlaceholder({ object, refusal: { cause, message } }: Refused, host: Host): boolean {
  const open = openFields(object, host);
  if (open.length === 0) return false;
  // A Secret's values are checked by its type, and not shown.
  if (cause === 'malformed' || message.includes('${') || (cause === 'invalid' && object.type === 'Secret')) return true;
  return (cause === 'invalid' || cause === 'denied') && open.some(bearsOnAdmission);
}

/** Whether a rule has told of this rejection already, or was waived. */
function isForeseen(object: KubeObject, judged: Judged): boolean {
  return (
    judged.gate.some((each) => each.object === object && each.outcome === 'rejected') ||
    judged.decisions.some(
      (each) => each.type === 'template-mismatch' && each.object.id === object.id && each.contradicted.length > 0,
    ) ||
    [hasRejectedLabel, hasRejectedConflict, hasRejectedSwitch].some((has) => has(object, judged))
  );
}

/** What the host itself sees to before it applies the object. Helm does not show a post-renderer a chart's crds/. */
function isHostsToMake({ object, refusal: { cause } }: Refused, { host, settings }: Context): boolean {
  const isUnseenHelm = host.appliedBy === 'helm' && !host.helm;
  if (cause === 'no-kind') return isUnseenHelm || hasSyncOption('SkipDryRunOnMissingResource=true', [object], host);
  return (
    cause === 'no-namespace' &&
    object.namespace === settings.namespace &&
    (isUnseenHelm || host.helm?.createsNamespace === true || hasSyncOption('CreateNamespace=true', [], host))
  );
}

/** Why the real sync may not meet this refusal. */
function doubtAbout(answer: Refused, context: Context): string | undefined {
  const { object, refusal, isAnew, mayBeUnsent } = answer;
  if (refusal.cause === 'no-dry-run') return 'a webhook has side effects, and takes no dry run';
  if (restsOnPlaceholder(answer, context.host)) return 'it holds a placeholder, which was sent as it is';
  // Argo CD prunes before it applies.
  if (refusal.cause === 'taken' && (isAnew || context.host.appliedBy === 'argocd'))
    return 'an object that the sync deletes first may hold what it needs';
  if (mayBeUnsent) return 'it seems unchanged, and a client-side apply then sends nothing';
  return isSent(object, context) === true || !isAnew ? undefined : 'this sync may not apply it';
}

const NO_VERDICT: Partial<Record<Refusal['cause'], [why: string, remedy: string]>> = {
  forbidden: [
    'this user may not ask',
    'A dry run needs the rights of the real write: get, create and patch, and for a Role or a binding also those that it grants. Grant them, or leave out --server-dry-run.',
  ],
  'webhook-failed': ['a webhook gave no answer', 'The sync would fail too for as long as that lasts. Try again.'],
  'no-answer': ['the server gave no answer', 'Try again.'],
};

const UNSENT = {
  encrypted: 'SOPS hides their values',
  placeholder: 'they hold a placeholder',
  'not-stored': 'the server of their kind may not heed a dry run',
};

function describeWarnings(
  { object, warnings = [] }: Accepted,
  quote: (said: { message: string }) => string,
): Finding[] {
  return warnings.map((message) =>
    finding(
      'server-warning',
      'warning',
      { object },
      `The API server would accept it, but warns: ${quote({ message })}`,
    ),
  );
}

/** Nothing shows how a host that is not known will create an object. */
function tooLargeToRecord({ object, live }: Accepted, { appliedBy }: Host): Finding[] {
  if (appliedBy || live || Buffer.byteLength(toJson(object.body)) <= MAX_ANNOTATION_BYTES) return [];
  const message = 'It is too large for a client-side apply, which keeps a copy of it in an annotation.';
  return [finding('server-warning', 'warning', { object }, message, 'Apply it with "kubectl apply --server-side".')];
}

/** `hide` takes Secrets' values out of a text. */
export function describeAnswers(
  answers: readonly Answer[],
  judged: Judged,
  sync: Sync,
  hide: (text: string) => string,
): Finding[] {
  const { host } = judged;
  const uncompared: { object: KubeObject; why: string }[] = [];
  const quote = ({ message }: Pick<Refusal, 'message'>): string => {
    return clipped(hide(message).replace(/\s+/g, ' ').trim().replace(/\.?$/, '.'), MAX_MESSAGE_LENGTH);
  };
  const describeRefusal = (answer: Refused): Finding[] => {
    const { object, refusal } = answer;
    if (['invalid', 'malformed'].includes(refusal.cause) && isForeseen(object, judged)) return [];
    const awaited = awaitedBy(object, refusal, sync);
    const isMissing = refusal.cause === 'no-kind' || refusal.cause === 'no-namespace';
    if (isMissing && (awaited || sync.isPartial || isHostsToMake(answer, judged))) {
      const why = `their ${refusal.cause === 'no-kind' ? 'CRD' : 'namespace'} ${awaited ? 'comes' : 'may come'} with the same sync`;
      uncompared.push({ object, why });
      return [];
    }
    const [why, remedy] = NO_VERDICT[refusal.cause] ?? [];
    if (!awaited && why)
      return [
        finding('not-compared', 'error', { object }, `It had no dry run, since ${why}: ${quote(refusal)}`, remedy),
      ];
    const doubt = awaited
      ? `it may need ${nameOf(awaited)}, which comes with the same sync`
      : doubtAbout(answer, judged);
    if (doubt)
      return [
        finding(
          'not-compared',
          'warning',
          { object },
          `Its dry run proves nothing, since ${doubt}. The server said: ${quote(refusal)}`,
        ),
      ];
    const message = `The API server would reject it ${whenRejected(host)}: ${quote(refusal)}`;
    return [finding('server-rejection', 'error', { object }, message)];
  };
  const findings = answers.flatMap((answer): Finding[] => {
    const { object } = answer;
    if (answer.outcome === 'refused') return describeRefusal(answer);
    if (answer.outcome === 'not-sent') uncompared.push({ object, why: UNSENT[answer.why] });
    if (answer.outcome === 'accepted' && openFields(object, host).some(bearsOnAdmission))
      uncompared.push({ object, why: UNSENT.placeholder });
    if (answer.outcome === 'accepted') return [...describeWarnings(answer, quote), ...tooLargeToRecord(answer, host)];
    if (answer.outcome !== 'recreated' || answer.marker === undefined) return [];
    if (judged.gate.some((each) => each.object === object && each.outcome === 'recreated')) return [];
    if (openFields(object, host).some(bearsOnAdmission)) {
      uncompared.push({ object, why: UNSENT.placeholder });
      return [];
    }
    const { cost, data } = recreationCostOf(object);
    const loses = data?.(answer.live.body);
    const message = `The API server rejects the update: ${quote(answer.refusal)} By ${answer.marker} it will be recreated${loses ? `, which loses ${loses}` : `: ${cost}`}.`;
    return [
      finding(
        'recreated',
        loses ? 'error' : 'warning',
        { object },
        message,
        'Remove the marker if that is not wanted.',
      ),
    ];
  });
  const notes = [...groupBy(uncompared, ({ why }) => why)].map(([why, all]) => {
    const names = some(all, ({ object }) => nameOf(object));
    return finding(
      'not-compared',
      'note',
      {},
      `The dry run did not judge ${all.length} of ${answers.length} objects, since ${why}: ${names}.`,
    );
  });
  return [...findings, ...notes];
}
