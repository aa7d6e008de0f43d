import { labelKeyProblem, labelValueProblem, MAX_VALUE_LENGTH } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { child, isMapping, valueAt, type Mapping, type Path, type Value } from '../../manifests/value.ts';
import { placesOf, type LabelPlace, type PlaceTree } from './label-places.ts';

export const MAX_ANNOTATION_BYTES = 256 * 1024;

export interface LabelFault {
  part: 'key' | 'annotation key' | 'value' | 'size' | 'name';
  place: Omit<LabelPlace, 'path' | 'holds'>;
  path: Path;
  /** The key that is at fault, or whose value is. */
  key: string;
  /** What is at fault. A value is never shown, since it may come from a Secret. */
  text: string;
  problem: string;
}

type Flaw = Omit<LabelFault, 'place' | 'path'>;

function keyFlaw(key: string, part: Flaw['part'] = 'key'): Flaw | undefined {
  const problem = labelKeyProblem(part === 'key' ? key : key.toLowerCase());
  return problem === undefined || isOpaque(key) ? undefined : { part, key, text: key, problem };
}

function valueFlaw(key: string, value: Value | undefined): Flaw | undefined {
  if (typeof value === 'object' || value === undefined) return undefined;
  const problem = typeof value === 'string' ? labelValueProblem(value) : 'is not in quotes, and so no string';
  return problem === undefined || isOpaque(value) ? undefined : { part: 'value', key, text: String(value), problem };
}

function sizeFlaw(annotations: Mapping): Flaw | undefined {
  let [bytes, most, key] = [0, 0, ''];
  for (const [each, value] of Object.entries(annotations)) {
    if (typeof value !== 'string' || value.startsWith('ENC[')) continue;
    const size = Buffer.byteLength(each) + Buffer.byteLength(value);
    bytes += size;
    if (size > most) [most, key] = [size, each];
  }
  return bytes > MAX_ANNOTATION_BYTES ? { part: 'size', key, text: '', problem: `take ${bytes} bytes` } : undefined;
}

/** Controllers put these kinds' names into a label of their pods, some with up to 11 more characters. The server rejects a name longer than `checked`. */
const NAMES_IN_LABELS = new Map<string, { key: string; room: number; checked: number }>([
  ['Job.batch', { key: 'job-name', room: MAX_VALUE_LENGTH, checked: MAX_VALUE_LENGTH }],
  ['CronJob.batch', { key: 'job-name', room: MAX_VALUE_LENGTH - 11, checked: MAX_VALUE_LENGTH - 11 }],
  ['StatefulSet.apps', { key: 'controller-revision-hash', room: MAX_VALUE_LENGTH - 11, checked: MAX_VALUE_LENGTH }],
]);

function nameFaults({ type, name, generated, body }: KubeObject): LabelFault[] {
  const row = NAMES_IN_LABELS.get(type);
  if (!row || name.length <= row.room || generated || isOpaque(name) || valueAt(body, ['spec', 'manualSelector']))
    return [];
  const problem = `has ${name.length} characters, and only ${row.room} fit`;
  const place = name.length > row.checked ? {} : ({ isUnchecked: true } as const);
  return [{ part: 'name', place, path: ['metadata', 'name'], key: row.key, text: name, problem }];
}

/** A field of an unexpected shape holds no labels, and a null one may be dropped on the way. */
export function labelFaultsOf(object: KubeObject): LabelFault[] {
  const faults = nameFaults(object);
  const path: (string | number)[] = [];
  const add = (place: LabelPlace, flaw: Flaw | undefined, key?: string): void => {
    if (flaw) faults.push({ ...flaw, place, path: key === undefined ? [...path] : [...path, key] });
  };
  const look = (place: LabelPlace, value: Value, owner: Value): void => {
    const { holds } = place;
    const ownKey = holds === 'value' ? child(owner, 'key') : undefined;
    if (holds === 'value') return add(place, valueFlaw(typeof ownKey === 'string' ? ownKey : 'a term', value));
    // A toleration with an empty key stands for all keys.
    if (holds === 'key') return add(place, typeof value === 'string' && value !== '' ? keyFlaw(value) : undefined);
    if (!isMapping(value)) return;
    for (const key of Object.keys(value)) {
      if (value[key] === null) continue;
      add(
        place,
        holds === 'labels' ? (keyFlaw(key) ?? valueFlaw(key, value[key])) : keyFlaw(key, 'annotation key'),
        key,
      );
    }
    if (holds === 'annotations') add(place, sizeFlaw(value));
  };
  const visit = (tree: PlaceTree, value: Value | undefined, step: string | number, owner: Value): void => {
    if (value === undefined || value === null) return;
    path.push(step);
    if (tree.place) look(tree.place, value, owner);
    descend(tree, value, owner);
    path.pop();
  };
  const descend = ({ below }: PlaceTree, value: Value, owner: Value): void => {
    for (const [step, tree] of below) {
      if (step !== '[]') visit(tree, child(value, step), step, value);
      else if (Array.isArray(value)) value.forEach((item, index) => visit(tree, item, index, owner));
    }
  };
  descend(placesOf(object.type), object.body, null);
  return faults;
}
