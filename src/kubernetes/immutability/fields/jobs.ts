import { isMapping, listOf, without, withValue, type Mapping } from '../../../manifests/value.ts';
import { differences, isNothing } from '../differences.ts';
import { withAccountOf, withoutScheduling } from './pod-spec.ts';
import { get, type ImmutableField, type Maybe } from './row.ts';

const JOB_LABELS = ['controller-uid', 'job-name', 'batch.kubernetes.io/controller-uid', 'batch.kubernetes.io/job-name'];
const JOB_ADVICE = 'Or give the Job a new name for each change, or make it a hook.';

const isSet = (job: Mapping, field: string): boolean => !isNothing(get(job, `spec.${field}`));
/** Only then does completions default to 1. A parallelism that the server filled in outlasts an apply. */
const isUncounted = (job: Mapping): boolean => !isSet(job, 'completions') && !isSet(job, 'parallelism');

function jobTemplate(template: Maybe, _: Mapping, old: Mapping): Maybe {
  if (!isMapping(template)) return template;
  const spec = withAccountOf(template.spec, get(old, 'spec.template.spec'));
  const isWaiting = get(old, 'spec.suspend') === true && isNothing(get(old, 'status.startTime'));
  if (isWaiting) return { spec: without(withoutScheduling(spec), 'tolerations', 'schedulingGates') };
  const isManual = get(old, 'spec.manualSelector') === true;
  const generated = isManual ? [] : JOB_LABELS.map((key) => ['metadata', 'labels', key]);
  return without(withValue(template, ['spec'], spec), 'metadata.creationTimestamp', ...generated);
}

/** Suspended, with no pod left. A manifest has no status, and is taken at its word. */
function isAtRest(job: Mapping): boolean {
  const isSuspension = (each: Maybe): boolean => get(each, 'type') === 'Suspended' && get(each, 'status') === 'True';
  const isSeen = isNothing(job.status) || listOf(get(job, 'status.conditions')).some(isSuspension);
  return get(job, 'spec.suspend') === true && isSeen && !get(job, 'status.active');
}

/** What stays immutable in a Job at rest, once its resources may change. */
function fixedAtRest(template: Maybe): Maybe {
  const spec = without(withoutScheduling(get(template, 'spec')), 'tolerations', 'schedulingGates');
  const resources = ['containers', 'initContainers'].flatMap((list) =>
    listOf(get(spec, list)).map((_, index) => [list, index, 'resources']),
  );
  return without(spec, ...resources);
}

export const JOB_FIELDS: readonly Omit<ImmutableField, 'type'>[] = [
  {
    path: 'spec.template',
    view: jobTemplate,
    holdsPodSpec: true,
    changedIn: 36,
    allows: (before, after, { old, isChanged }) =>
      isChanged === true &&
      isAtRest(old) &&
      differences(fixedAtRest(before), fixedAtRest(after), ['spec']).length === 0,
    reads: ['spec.suspend', 'spec.ttlSecondsAfterFinished'],
    advice: JOB_ADVICE,
  },
  {
    path: 'spec.selector',
    when: (update) => [update.old, update.new].some((body) => get(body, 'spec.manualSelector') === true),
    reads: ['spec.manualSelector'],
    advice: JOB_ADVICE,
  },
  {
    path: 'spec.completions',
    omitted: 'filled',
    // The server fills in 1 and nothing else, so any other number was applied.
    filledWith: 1,
    view: (completions, job, old) =>
      completions ?? (isUncounted(job) && !isUncounted(old) && !isSet(old, 'completions') ? 1 : undefined),
    allows: (before, after, update) => {
      if (get(update.new, 'spec.completionMode') === 'Indexed')
        return after === (get(update.new, 'spec.parallelism') ?? 1);
      if (before === undefined) return after === 1 && isUncounted(update.old);
      return before === 1 && isUncounted(update.new) && isSet(update.applied ?? update.old, 'parallelism');
    },
    reads: ['spec.parallelism'],
    advice: JOB_ADVICE,
  },
  { path: 'spec.completionMode', default: 'NonIndexed', advice: JOB_ADVICE },
  ...['podFailurePolicy', 'backoffLimitPerIndex', 'successPolicy', 'managedBy', 'scheduling'].map((key) => ({
    path: `spec.${key}`,
    advice: JOB_ADVICE,
  })),
];
