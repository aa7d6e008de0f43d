import { child, valueAt, withValue, type Mapping, type Path } from '../../../manifests/value.ts';
import { isLeftAlone } from '../../argocd-sync.ts';
import { SECTIONS } from '../../kind-facts.ts';
import type { KubeObject } from '../../objects.ts';
import { isReplaced, type Applier } from '../../sync-markers.ts';
import { isFromServer } from '../applied.ts';
import { isNothing } from '../differences.ts';
import type { Maybe } from '../fields/row.ts';
import type { Budget } from './budget.ts';
import { changedValues } from './changed-values.ts';
import type { Definition } from './definitions.ts';
import { afterApply, type Assumption } from './merge.ts';
import { ownershipOf } from './ownership.ts';
import { asStored } from './schema.ts';

export interface Applying {
  deployed: KubeObject;
  object: KubeObject;
  applier: Applier;
  /** The one that gave the deployed object its defaults. */
  earlier?: Definition;
  budget: Budget;
}

/** The two objects that the server validates. */
export interface StoredUpdate {
  stored: Mapping;
  updated: Mapping;
  /** It has a status that the baseline does not show. */
  hidesStatus: boolean;
  /** It changes nothing, not even a label. */
  isIdle: boolean;
}

/** `name` is all that a rule can read of metadata. */
function asValidated(body: Mapping, { apiVersion, kind, name }: KubeObject): Mapping {
  return { ...body, apiVersion, kind, metadata: { name } };
}

export function storedUpdate(
  applying: Applying,
  definition: Definition | undefined,
  assumed: Assumption,
): StoredUpdate {
  const { deployed, object, applier, earlier, budget } = applying;
  budget.startTask();
  const { schema, hasStatusSubresource = true } = definition ?? {};
  const ownership = ownershipOf(deployed, object.body);
  const isOpen = ownership.style === 'manifest' || ownership.style === 'unrecorded';
  const tidiesMetadata = isOpen ? assumed === 'kept' : ownership.style !== 'server-side';
  const read = (body: Maybe, by = schema): Mapping =>
    asValidated(asStored(body, by, { budget, tidiesMetadata }, true) as Mapping, object);
  const stored = read(isFromServer(deployed) ? deployed.body : read(deployed.body, earlier?.schema));
  // The pipe cannot know whether Argo CD is there to read the marker.
  const isSentWhole = isReplaced(object, deployed, applier) && (applier.appliedBy === 'argocd' || assumed === 'lost');
  const merged = read(isSentWhole ? object.body : afterApply(stored, object.body, schema, ownership, assumed));
  const isKept = (path: Path): boolean => {
    const verdict = isLeftAlone(deployed, path, applier.sync);
    return verdict === true || (verdict === 'unknown' && assumed === 'kept');
  };
  const kept = [
    ...(applier.sync ? changedValues(stored, merged).map(({ path }) => path) : []).filter(isKept),
    ...(hasStatusSubresource ? [['status']] : []),
  ];
  const updated = kept.reduce((all, path) => withValue(all, path, valueAt(stored, path)) as Mapping, merged);
  const relabels = SECTIONS.some((map) => [...object[map]].some(([key, value]) => deployed[map].get(key) !== value));
  return {
    stored,
    updated,
    hidesStatus: hasStatusSubresource && !isFromServer(deployed) && isNothing(child(deployed.body, 'status')),
    isIdle: !relabels && changedValues(stored, updated).length === 0,
  };
}
