import { isNothing, type Difference } from '../../kubernetes/immutability/differences.ts';
import { formatPath, parsePath, toJson, type Value } from '../../manifests/value.ts';
import { clipped, some } from '../phrases.ts';
import { notShown, type FieldChange } from '../told.ts';
import type { Breach } from './breaches.ts';

const MAX_SHOWN_LENGTH = 120;
/** A value that came from a Secret can sit in these once it is substituted. */
const MAY_HOLD_SECRETS =
  /\b(env|args|command|data|binaryData|annotations|parameters|files|volumeAttributes|httpHeaders|options|userData)\b/;
/** A custom resource may hold one anywhere, under a name of its own. */
const NAMES_A_SECRET = /secret|passw|passphrase|token|credential|auth|cert|key|private|connection|dsn|ur[li]\b/i;

export function mayHoldSecret({ path, before, after }: Omit<Difference, 'certain'>, isCustom: boolean): boolean {
  const text = `${formatPath(path)} ${toJson(before)} ${toJson(after)}`;
  return MAY_HOLD_SECRETS.test(text) || (isCustom && NAMES_A_SECRET.test(text));
}

function show(value: Value | undefined): string {
  return clipped(toJson(value), MAX_SHOWN_LENGTH);
}

function hidesValues(difference: Difference, isCustom: boolean): boolean {
  return difference.path[1] !== 'selector' && (!difference.certain || mayHoldSecret(difference, isCustom));
}

/** A custom resource's own rule, or a provider's webhook, is sure or in doubt as a whole. */
function differencesOf({ differences, says, doubt, certain }: Breach): { all: Difference[]; isCustom: boolean } {
  const isCustom = says !== undefined || doubt === 'provider';
  return { all: differences.map((each) => (isCustom ? { ...each, certain } : each)), isCustom };
}

function describeOne(difference: Difference, skip: number, isCustom: boolean): string {
  const { path, before, after } = difference;
  const steps = path.slice(skip);
  const name = (steps.length === 2 && steps[0] === 'matchLabels' ? String(steps[1]) : formatPath(steps)) || 'it';
  const isHidden = hidesValues(difference, isCustom);
  if (isNothing(before) && isNothing(after)) return `${before ? 'removes' : 'adds'} the empty ${name}`;
  if (isNothing(before)) return `adds ${name}${isHidden ? '' : `: ${show(after)}`}`;
  if (isNothing(after)) return `removes ${name}${isHidden ? '' : `: ${show(before)}`}`;
  return `changes ${name}${isHidden ? '' : ` from ${show(before)} to ${show(after)}`}`;
}

/** It reads on from "the input". */
export function describeChange(breach: Breach): string {
  if (breach.row?.secret) return 'changes it';
  const { all, isCustom } = differencesOf(breach);
  const skip = isCustom ? 0 : parsePath(breach.field).length;
  return some(all, (each) => describeOne(each, skip, isCustom)) || `leaves ${breach.field || 'it'} as it is`;
}

/** The same as a diff. It is empty where that would show nothing. */
export function changesOf(breach: Breach): FieldChange[] {
  const { all, isCustom } = differencesOf(breach);
  return (breach.row?.secret ? [] : all).map((difference) => {
    const { path, before, after } = difference;
    const isHidden = hidesValues(difference, isCustom);
    const side = (value: Value | undefined, other: Value | undefined, age: string): string | undefined => {
      if (isNothing(value)) return isNothing(other) && value ? show(value) : undefined;
      return isHidden ? notShown(age) : show(value).replace(/^"([a-z][\w./:@-]*)"$/i, '$1');
    };
    return { path, before: side(before, after, 'old'), after: side(after, before, 'new') };
  });
}
