// An operator's template, or a Job's, gets a key when it is new and keeps it. Once deployed it gets no other unasked.
import type { Baseline, Snapshot } from '../../baseline/baseline.ts';
import { memoize } from '../../collections.ts';
import { appliedPart, isFromServer } from '../../kubernetes/immutability/applied.ts';
import {
  changeEffectOf,
  SECTIONS,
  type ChangeEffect,
  type Template,
  type TemplateChange,
} from '../../kubernetes/kind-facts.ts';
import { listLabels, type Labels } from '../../kubernetes/labels.ts';
import { toObject, type KubeObject } from '../../kubernetes/objects.ts';
import { isHook, isMadeAnew, recreationOf } from '../../kubernetes/sync-markers.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { child, isMapping, parsePath, valueAt, withValues, type Path } from '../../manifests/value.ts';
import { deployedPath, deployedValueAt } from '../../replay/counterparts.ts';
import { isUnknown } from '../../replay/harm.ts';
import type { Context } from '../context.ts';
import { breachesOf } from '../gate/breaches.ts';
import type { Guard } from './decisions.ts';
import { travels } from './keys.ts';

const HARMLESS: readonly ChangeEffect[] = [
  'in place',
  'new revision',
  'only new pods',
  'only new Jobs',
  'only new machines',
];

export function changeOf({ location }: Template, workload: Workload | undefined): TemplateChange | undefined {
  return workload?.kind.immutableTemplate ? { effect: 'immutable' } : location.change;
}

/** A count that is not stated is taken to be one. */
export function isDisruptive(object: KubeObject, change: TemplateChange): boolean {
  const effect = changeEffectOf(object, change);
  const [pods, strategy] = [change.replicas, change.strategy].map(
    (path) => path && valueAt(object.body, parsePath(path)),
  );
  const isInTurn = typeof pods === 'number' && pods !== 1 && strategy !== 'Recreate';
  return !HARMLESS.includes(effect) && !(effect === 'restarts pods' && isInTurn);
}

/** Less what a webhook or a controller added, where the cluster's records tell. */
export function deployedEntries(object: KubeObject, path: Path, baseline: Baseline | undefined): Labels | undefined {
  const deployed = baseline?.deployed(object);
  const map = deployed && deployedValueAt(object, path, deployed);
  if (!deployed || !isMapping(map)) return undefined;
  const applied = isFromServer(deployed) ? appliedPart(deployed, object, false) : undefined;
  const appliedMap = applied
    ? deployedValueAt(object, path, { ...deployed, body: isMapping(applied) ? applied : {} })
    : map;
  const isWanted = (key: string): boolean => object.labels.has(key) || object.annotations.has(key);
  return new Map(
    Object.entries(map).flatMap(([key, value]) =>
      typeof value === 'string' && (isWanted(key) || child(appliedMap, key) !== undefined) ? [[key, value]] : [],
    ),
  );
}

/** The kinds in a file that kubectl wrote. It may never have been asked for others. */
const dumpedTypes = memoize(({ source, objects }: Snapshot) =>
  source === 'file' && objects.some(isFromServer) ? new Set(objects.map(({ type }) => type)) : undefined,
);

/** Why the baseline's lack of the object does not show that it is new. */
function doubtAbout(object: KubeObject, baseline: Baseline | undefined): Guard['doubt'] {
  if (!baseline) return 'no-baseline';
  const { snapshot } = baseline;
  if (snapshot.isPartial) return 'not-locked';
  if (snapshot.unread?.includes(object.type) || baseline.isUnseen(object)) return 'not-read';
  return baseline.namesakeOf(object) || dumpedTypes(snapshot)?.has(object.type) === false ? 'not-dumped' : undefined;
}

/** Whether its host would recreate the Job even with the keys that it is deployed with. */
function isReplacedAnyway(object: KubeObject, { metadata }: Template, deployed: KubeObject, context: Context): boolean {
  const { baseline, settings, host } = context;
  const kept = SECTIONS.flatMap((section) => {
    const path = [...metadata.path, section];
    return listLabels(deployedEntries(object, path, baseline) ?? new Map())
      .filter(({ key }) => travels(key, object, settings) && valueAt(object.body, [...path, key]) === undefined)
      .map(({ key, value }) => ({ path: [...path, key], value }));
  });
  const asDeployed = toObject(withValues(object.body, kept), object.origin, object.namespace);
  const isForced = host.forcedBy !== undefined || recreationOf(object, deployed, host) !== undefined;
  const circumstances = { open: host.openVariables, kubeVersion: baseline?.snapshot.kubeVersion };
  return (
    isForced && breachesOf(settings.immutableFields, deployed, asDeployed, circumstances).some(({ certain }) => certain)
  );
}

/** Whether the template is for other pods than the deployed object has: a new item of a list, or a newly named revision. */
function isNewTemplate(
  object: KubeObject,
  { metadata, location }: Template,
  deployed: KubeObject,
  { isAbridged }: Snapshot,
): boolean {
  const namePath = [...metadata.path, 'name'];
  const [name, earlier] = [valueAt(object.body, namePath), deployedValueAt(object, namePath, deployed)];
  const isRenamed = location.change?.except?.path === namePath.join('.') && Boolean(name) && name !== earlier;
  // A lock holds only the templates that were given keys.
  return (
    (isRenamed && (!isAbridged || earlier !== undefined)) ||
    (!isAbridged && deployedPath(object, metadata.path, deployed) === undefined)
  );
}

/** `undefined` for a template that is new, and for one that follows its object as a Deployment's does. */
export function guardOf(
  object: KubeObject,
  template: Template,
  workload: Workload | undefined,
  context: Context,
): Guard | undefined {
  const { baseline, host } = context;
  const change = changeOf(template, workload);
  if (!change) return undefined;
  const deployed = baseline?.deployed(object);
  // The replay lets no edit of such an object through, and its host would refuse the sync.
  const isHeld = isUnknown(object, context);
  // A lock must render what it always has, and holds no hook to tell whether that had the keys.
  const asLocked = { effect: 'only new Jobs', isDisruptive: false, doubt: 'hook', takesConsent: true } as const;
  if (baseline?.snapshot.isAbridged && !deployed && (object.generated || isHook(object, host))) return asLocked;
  if (!isHeld && (object.generated || isMadeAnew(object, host))) return undefined;
  const doubt = deployed ? undefined : doubtAbout(object, baseline);
  if (!deployed && !doubt) return undefined;
  const effect = changeEffectOf(object, change);
  if (baseline && deployed) {
    if (isNewTemplate(object, template, deployed, baseline.snapshot)) return undefined;
    if (workload && isReplacedAnyway(object, template, deployed, context)) return undefined;
  }
  return {
    effect,
    isDisruptive: isDisruptive(object, change),
    doubt,
    takesConsent: effect !== 'immutable' && !isHeld,
  };
}
