import * as z from 'zod';
import { validate } from '../config/validate.ts';
import { CannotRun } from '../errors.ts';
import { readDocuments } from '../manifests/documents.ts';
import { child, isMapping, valueAt, type Mapping } from '../manifests/value.ts';

const STATE_VERSION = 1;

export const STEP_NAMES = [
  'freeze',
  'hold',
  'bridge',
  'relabel',
  'remove',
  'create',
  'adopt',
  'release',
  'roll',
  'narrow',
  'unbridge',
  'tidy',
] as const;
export type StepName = (typeof STEP_NAMES)[number];

const labels = z.record(z.string(), z.string());
const mapping = z.custom<Mapping>(isMapping);

const stateSchema = z.strictObject({
  version: z.literal(STATE_VERSION),
  /** The first step that is not known to be done. */
  step: z.enum([...STEP_NAMES, 'done']),
  /** The workload as it was found, less its status. */
  old: mapping,
  /** The workload as the next sync will have it. */
  manifest: mapping,
  /** Added to the running pods before anything else changes. */
  marks: labels,
  /** Set on, or for null taken off, the children that the new selector must match. */
  relabel: z.record(z.string(), z.string().nullable()),
  /** Whether the new pods need the bridge label too, which takes a second rollout to remove. */
  bridged: z.boolean(),
  /** Whether the manifest was changed after its rollout began. */
  mended: z.boolean().optional(),
  services: z.array(
    z.strictObject({
      name: z.string(),
      /** Its selector while old and new pods differ. Absent if the deployed one reaches both. */
      interim: labels.optional(),
      final: labels,
      managedFields: z.array(mapping),
    }),
  ),
});

/** All that a migration needs, so that any run can finish it. */
export type State = z.infer<typeof stateSchema>;

export function newState(fields: Omit<State, 'version' | 'step'>): State {
  return { version: STATE_VERSION, step: 'freeze', ...fields };
}

export function readState(configMap: Mapping): State {
  const name = `ConfigMap/${valueAt(configMap, ['metadata', 'name']) as string}`;
  const text = valueAt(configMap, ['data', 'state']);
  const value = readDocuments({ name, text: typeof text === 'string' ? text : '' })[0]?.value;
  const version = child(value, 'version');
  if (typeof version === 'number' && version > STATE_VERSION) {
    throw new CannotRun(
      `${name} holds a migration that a newer syncguard began. Finish it with that version, and do not delete the ConfigMap: it may own the pods`,
    );
  }
  return validate(stateSchema, value, { document: name, path: [] });
}

export function isDone({ step }: State, name: StepName): boolean {
  return step === 'done' || STEP_NAMES.indexOf(step) > STEP_NAMES.indexOf(name);
}
