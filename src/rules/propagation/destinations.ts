import { SECTIONS, templatesOf, type Template } from '../../kubernetes/kind-facts.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { podAnnotationsOf, workloadOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { valueAt, type Path } from '../../manifests/value.ts';
import type { Context } from '../context.ts';
import { factsOf } from '../kinds.ts';
import type { Destination } from './decisions.ts';
import { deployedEntries, guardOf } from './guards.ts';
import { shownEntries } from './unread.ts';

/** The workload whose pod template this is. */
export function workloadWith(object: KubeObject, { metadata }: Template): Workload | undefined {
  const workload = workloadOf(object);
  return workload?.labelsPath.slice(0, -1).join() === metadata.path.join() ? workload : undefined;
}

function isHidden({ body, encrypted }: KubeObject, path: Path): boolean {
  return encrypted || path.some((_, depth) => isOpaque(valueAt(body, path.slice(0, depth + 1))));
}

/** Both sections of each template that can be edited. */
export function destinationsOf(object: KubeObject, context: Context): Destination[] {
  const { baseline, settings } = context;
  return templatesOf(object, factsOf(object, settings)).flatMap((template) => {
    const workload = workloadWith(object, template);
    const guard = guardOf(object, template, workload, context);
    const running = workload && !workload.kind.immutableTemplate ? baseline?.deployedWorkload(workload) : undefined;
    return SECTIONS.flatMap((section) => {
      const target = template.metadata.key(section);
      if (isHidden(object, target.path)) return [];
      const deployed = guard
        ? guard.doubt === 'not-read'
          ? shownEntries(object, section, guard, context)
          : deployedEntries(object, target.path, baseline)
        : running && (section === 'labels' ? running.labels : podAnnotationsOf(running));
      const { makes, labelsServices } = template.location;
      return { object, section, target, makes, labelsServices, workload, deployed, guard };
    });
  });
}
