import { unique } from '../../collections.ts';
import { isOpaque, mayEqual } from '../../manifests/placeholders.ts';
import { child, formatPath, isMapping, toJson, type Path, type Value } from '../../manifests/value.ts';

export interface Difference {
  path: Path;
  before: Value | undefined;
  after: Value | undefined;
  /** False where a placeholder or ciphertext may stand for the same value. */
  certain: boolean;
}

/** The server does not tell null, an empty list, an empty map and an absent field apart. */
function isNothing(value: Value | undefined): boolean {
  return value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

export function differences(before: Value | undefined, after: Value | undefined, path: Path): Difference[] {
  if (Object.is(before, after) || (isNothing(before) && isNothing(after))) return [];
  if ([before, after].every((side) => isMapping(side) || isNothing(side))) {
    const keys = unique([before, after].flatMap((side) => Object.keys(side ?? {}))).sort();
    return keys.flatMap((key) => differences(child(before, key), child(after, key), [...path, key]));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, index) => differences(item, after[index], [...path, index]));
  }
  const bothText = typeof before === 'string' && typeof after === 'string';
  return [
    { path, before, after, certain: bothText ? !mayEqual(before, after) : !isOpaque(before) && !isOpaque(after) },
  ];
}

const MAX_SHOWN_LENGTH = 120;

function show(value: Value | undefined): string {
  const text = toJson(value);
  return text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}…` : text;
}

/** `skip` leading steps of the path are left out, where the message has named them. */
export function describeDifference({ path, before, after }: Difference, skip = 0): string {
  const steps = path.slice(skip);
  const name = steps.length === 2 && steps[0] === 'matchLabels' ? String(steps[1]) : formatPath(steps);
  if (isNothing(before)) return `adds ${name}: ${show(after)}`;
  return isNothing(after)
    ? `removes ${name}: ${show(before)}`
    : `changes ${name} from ${show(before)} to ${show(after)}`;
}
