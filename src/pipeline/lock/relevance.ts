import type { Relevance } from '../../baseline/lock/project.ts';
import { IDENTITY_KEYS } from '../../kubernetes/labels.ts';
import type { Site } from '../../kubernetes/sites.ts';
import { valueAt } from '../../manifests/value.ts';
import { globs } from '../../globs.ts';
import type { Result } from '../run.ts';

export function relevanceOf({ after, plan, request: { settings } }: Result): Relevance {
  const selected = new Set([
    ...IDENTITY_KEYS,
    // The input's too: a selector that --keep-selectors holds back waits for its labels.
    ...[...plan.before.sites, ...after.sites]
      .filter(({ object }) => after.owns(object) || plan.before.owns(object))
      .flatMap(({ selector }) => selector.requirements.map(({ key }) => key)),
  ]);
  const isListed = globs(settings.propagate);
  const isEdited = ({ object, path }: Site): boolean =>
    valueAt(object.body, path) !== valueAt(plan.before.get(object.id)?.body, path);
  return {
    immutableFields: settings.immutableFields,
    isSelected: (key) => selected.has(key),
    // Whatever the strategy is now: a later change to Recreate must not take these keys off the pods.
    isTracked: (_object, key) => isListed(key),
    // Terms and peers are many, and matter only where they were narrowed.
    sitesOf: (object) =>
      after
        .sitesOf(object)
        .filter(
          (site) =>
            !site.location.readOnly &&
            ((site.location.role !== 'placement' && site.location.role !== 'peer') || isEdited(site)),
        ),
  };
}
