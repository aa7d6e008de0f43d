import { globs } from '../globs.ts';
import { IDENTITY_KEYS } from '../kubernetes/labels.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { valueAt } from '../manifests/value.ts';
import type { Result } from '../pipeline/run.ts';
import type { Relevance } from './project.ts';

export function relevanceOf({ after, plan, request: { settings } }: Result): Relevance {
  const selected = new Set([
    ...IDENTITY_KEYS,
    // The input's too: a selector that --keep-selectors holds back waits for its labels.
    ...[...plan.before.selectors, ...after.selectors]
      .filter(({ object }) => after.owns(object) || plan.before.owns(object))
      .flatMap(({ query }) => query.requirements.map(({ key }) => key)),
  ]);
  const isListed = globs(settings.propagate);
  const isEdited = ({ object, path }: Selector): boolean =>
    valueAt(object.body, path) !== valueAt(plan.before.get(object.id)?.body, path);
  return {
    immutableFields: settings.immutableFields,
    isSelected: (key) => selected.has(key),
    // Whatever the strategy is now: a later change to Recreate must not take these keys off the pods.
    isTracked: (_object, key) => isListed(key),
    // Terms and peers are many, and matter only where they were narrowed.
    selectorsIn: (object) =>
      after
        .selectorsIn(object)
        .filter(
          (selector) =>
            !selector.location.readOnly &&
            ((selector.location.role !== 'placement' && selector.location.role !== 'peer') || isEdited(selector)),
        ),
  };
}
