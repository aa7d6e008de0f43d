import type { Baseline, Counterpart } from '../../baseline/baseline.ts';
import { hasImmutableSelector, rowsFor, SELECTOR_PATH } from '../../kubernetes/immutability/changes.ts';
import { IDENTITY_KEYS } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { hasOpaqueValue } from '../../kubernetes/selectors/query.ts';
import { isHook, recreationOf, skipReason } from '../../kubernetes/sync-markers.ts';
import { valueAt } from '../../manifests/value.ts';
import { names, waysToMove } from '../phrases.ts';
import { finding, type Check, type CheckContext, type Finding } from '../rule.ts';
import { breachesOf, tableFor, type Breach } from './changes.ts';
import { explainReplace, judgeRecreation } from './recreation.ts';

const BE_SURE = 'Compare with the cluster, with every value filled in, to be sure.';

/** Why a deployed object may be gone by now, if only the cluster could tell. */
function mayBeGone(deployed: KubeObject, { snapshot }: Baseline): string | undefined {
  if (snapshot.source === 'cluster') return undefined;
  if (isHook(deployed)) return 'it was a hook';
  return deployed.type === 'Job.batch' && valueAt(deployed.body, ['spec', 'ttlSecondsAfterFinished']) != null
    ? 'it has a TTL'
    : undefined;
}

function refuse(
  object: KubeObject,
  { rule, field, path, change, advice }: Breach,
  { settings }: CheckContext,
): Finding {
  const message = `${field} is immutable, and the input ${change}. The API server would reject it`;
  if (rule === 'immutable-field') {
    return finding(
      rule,
      'error',
      { object, path },
      `${message} half-way through the sync.`,
      `Restore the field. ${advice ?? 'Or give the object a new name, or delete it before the sync.'}`,
    );
  }
  const mayBeOurs = IDENTITY_KEYS.some((key) => change.includes(`removes ${key}:`)) && /\b(adds|changes) /.test(change);
  const keep = settings.keepSelectors ? '' : 'keep the deployed one with --keep-selectors, ';
  return finding(
    rule,
    'error',
    { object, path },
    `${message} after its Services had changed.`,
    `Restore the selector, ${keep}or ${waysToMove(object)}.${mayBeOurs ? ' If syncguard added the label that is removed, it keeps it once the rest is restored.' : ''}`,
  );
}

function guard(
  object: KubeObject,
  { object: deployed, certain: isSame }: Counterpart,
  baseline: Baseline,
  context: CheckContext,
): Finding[] {
  const { settings, inventory } = context;
  const breaches = breachesOf(tableFor(settings, baseline.snapshot.source), deployed, object);
  const certain = breaches.filter((breach) => breach.certain);
  if (!isSame) {
    if (breaches.length === 0 && !hasImmutableSelector(object)) return [];
    const differs = certain[0]
      ? ` If it is, the sync fails: ${certain[0].field} is immutable, and the input ${certain[0].change}.`
      : '';
    return [
      finding(
        'not-compared',
        'warning',
        { object },
        `A placeholder hides whether this is the deployed ${deployed.name}, so it is treated as deployed.${differs}`,
        BE_SURE,
      ),
    ];
  }
  const doubts = breaches
    .filter((breach) => !breach.certain)
    .map(({ field, path, change }) =>
      finding(
        'not-compared',
        'warning',
        { object, path },
        `${field} is immutable, and the input ${change}. Whether that differs from what is deployed could not be compared.`,
        BE_SURE,
      ),
    );
  if (
    breaches.length === 0 &&
    hasImmutableSelector(object) &&
    inventory
      .selectorsIn(object)
      .some(({ location, query }) => location.role === 'controller' && query.requirements.some(hasOpaqueValue))
  ) {
    doubts.push(
      finding(
        'not-compared',
        'note',
        { object, path: SELECTOR_PATH },
        'The selector holds a placeholder, so only its text was compared. It changes if the variable does.',
      ),
    );
  }
  const gone = mayBeGone(deployed, baseline);
  const recreation =
    recreationOf(object, deployed) ??
    (settings.forcedBy === undefined ? undefined : { marker: settings.forcedBy, always: false });
  if (recreation && (certain[0] || recreation.always))
    return [...doubts, judgeRecreation(object, deployed, recreation, certain[0], context)];
  const soften = (refusal: Finding): Finding => ({
    ...refusal,
    severity: 'warning',
    message: `${refusal.message} The deployed one may be gone by now, since ${gone}.`,
  });
  return [
    ...doubts,
    ...certain
      .map((breach) => explainReplace(refuse(object, breach, context), object, deployed))
      .map((refusal) => (gone ? soften(refusal) : refusal)),
  ];
}

function unreadSecrets({ inventory }: CheckContext, baseline: Baseline): Finding[] {
  const { source, unread } = baseline.snapshot;
  const isUnread = (object: KubeObject): boolean =>
    unread?.includes(object.type) ?? (source === 'lock' && baseline.deployed(object)?.body.immutable === true);
  const secrets = inventory.ofType('Secret').filter((object) => inventory.owns(object) && isUnread(object));
  if (secrets.length === 0) return [];
  const why = source === 'lock' ? 'a lock holds no Secret data' : 'Secrets are read only with --read-secrets';
  const severity = source === 'cluster' && secrets.some(({ body }) => body.immutable === true) ? 'warning' : 'note';
  return [
    {
      rule: 'not-compared',
      severity,
      message: `Not compared, since ${why}: ${names(secrets.map((object) => ({ object })))}.`,
    },
  ];
}

/** Refuses a change to an immutable field of a deployed object. */
export const gate: Check = (context) => {
  const { inventory, baseline, settings } = context;
  if (!baseline) return [];
  const findings = inventory.objects.flatMap((object) => {
    const counterpart = baseline.counterpart(object);
    if (!counterpart || isHook(object) || skipReason(object, counterpart.object)) return [];
    const hasRows = hasImmutableSelector(object) || rowsFor(settings.immutableFields, object.type).length > 0;
    return hasRows || recreationOf(object, counterpart.object) ? guard(object, counterpart, baseline, context) : [];
  });
  return [...findings, ...unreadSecrets(context, baseline)];
};
