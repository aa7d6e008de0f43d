import wildcardMatch from 'wildcard-match';
import { formatLabels, listLabels, withLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import { machineTemplateOf } from '../kubernetes/machines.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { matches } from '../kubernetes/selectors.ts';
import { describeSite } from '../kubernetes/sites.ts';
import { NODE_DOMAIN_KEYS, STAYING_KEYS } from '../kubernetes/tables/labels.ts';
import { TEMPLATE_LOCATIONS, type TemplateLocation } from '../kubernetes/tables/templates.ts';
import { podAnnotationsOf, workloadOf, type Workload } from '../kubernetes/workloads.ts';
import type { Field } from '../manifests/field.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { formatPath } from '../manifests/value.ts';
import { isWaived } from './annotations.ts';
import { some } from './phrases.ts';
import { ALLOW_RESTART_REMEDY, restartObstacle } from './restarts.ts';
import { emptyOutcome, finding, setLabel, type Context, type Outcome, type Rewrite } from './rule.ts';

type Section = 'labels' | 'annotations';

interface Obstacle {
  reason: string;
  remedy: string;
}

export function globs(patterns: readonly string[]): (text: string) => boolean {
  return wildcardMatch([...patterns], { separator: false });
}

export function templatesOf(object: KubeObject): { template: Field; location: TemplateLocation }[] {
  const fields = fieldsOf(object);
  return (TEMPLATE_LOCATIONS.get(object.type) ?? []).flatMap((location) =>
    fields
      .each(location.path)
      .filter(
        (template) =>
          template.mapping() ?? (location.impliedBy !== undefined && fields.at(location.impliedBy).mapping()),
      )
      .map((template) => ({ template, location })),
  );
}

function restartInTheWay(workload: Workload, section: Section, key: string, context: Context): Obstacle | undefined {
  const deployed = context.baseline?.deployedWorkload(workload);
  // Once the deployed template has the key, dropping it would restart the pods as well.
  if (deployed && (section === 'labels' ? deployed.labels : podAnnotationsOf(deployed)).has(key)) return undefined;
  const downtime = restartObstacle(workload, context);
  return downtime === undefined
    ? undefined
    : { reason: `it would restart the pods, and ${downtime}`, remedy: ALLOW_RESTART_REMEDY };
}

function reachInTheWay(
  object: KubeObject,
  pods: Workload | undefined,
  added: readonly Label[],
  label: Label,
  { inventory }: Context,
): Obstacle | undefined {
  const remedy = 'Set it on the template yourself if that is what you want.';
  const machines = machineTemplateOf(object);
  if (
    machines &&
    !matches(machines.selector, withLabels(machines.labels, [label])) &&
    matches(machines.selector, machines.labels)
  ) {
    return { reason: 'its own selector would no longer match the template', remedy };
  }
  if (!pods) return undefined;
  const before: Labels = withLabels(pods.labels, added);
  const affected = inventory.selectorsOver('pods').affected(before, withLabels(before, [label]), object.namespace);
  return affected.length > 0
    ? { reason: `it would change which pods ${some(affected, describeSite)} selects`, remedy }
    : undefined;
}

function carry(
  object: KubeObject,
  section: Section,
  travellers: readonly Label[],
  target: Field,
  pods: Workload | undefined,
  context: Context,
  outcome: Outcome,
): void {
  const at = { object, path: target.path };
  const own = target.stringMap();
  const added: Label[] = [];
  for (const entry of travellers) {
    const { key, value } = entry;
    if (own.get(key) === value) continue;
    const obstacle: Obstacle | undefined = own.has(key)
      ? {
          reason: 'the template has a value of its own, which wins',
          remedy: 'Remove one of the two, or make them equal.',
        }
      : ((pods && restartInTheWay(pods, section, key, context)) ??
        (section === 'labels' ? reachInTheWay(object, pods, added, entry, context) : undefined));
    if (obstacle)
      outcome.findings.push(
        finding(
          'propagation',
          'warning',
          at,
          `${key} is not copied to ${formatPath(target.path)}: ${obstacle.reason}.`,
          obstacle.remedy,
        ),
      );
    else added.push(entry);
  }
  if (added.length === 0) return;
  const what = section === 'labels' ? formatLabels(added) : added.map(({ key }) => key).join(', ');
  outcome.edits.push(...added.map((entry) => setLabel(object, target.path, entry)));
  outcome.findings.push(finding('propagation', 'fixed', at, `Copied ${what} to ${formatPath(target.path)}.`));
}

/** Listed keys go from an object's metadata down to each of its templates. */
export const propagateMetadata: Rewrite = (context) => {
  const { inventory, settings } = context;
  const outcome = emptyOutcome();
  if (settings.propagate.length === 0) return outcome;
  const [isListed, stays, isForNodes] = [globs(settings.propagate), globs(STAYING_KEYS), globs(NODE_DOMAIN_KEYS)];
  const travels = ({ key }: Label): boolean => isListed(key) && (!stays(key) || isForNodes(key));
  for (const object of inventory.objects) {
    if (object.encrypted || !TEMPLATE_LOCATIONS.has(object.type) || isWaived(object, 'propagation', settings)) continue;
    const workload = workloadOf(object);
    for (const section of ['labels', 'annotations'] as const) {
      const travellers = listLabels(object[section]).filter(travels);
      for (const { template, location } of travellers.length > 0 ? templatesOf(object) : []) {
        const target = template.key('metadata').key(section);
        if (workload?.kind.frozen) {
          const absent = travellers.filter(({ key }) => !target.stringMap().has(key));
          if (absent.length === 0) continue;
          outcome.findings.push(
            finding(
              'propagation',
              'note',
              { object, path: target.path },
              `Not copied to the template, which is immutable in a ${object.kind}: ${some(absent, ({ key }) => key)}.`,
            ),
          );
        } else if (!isOpaque(target.value) && !isOpaque(template.key('metadata').value)) {
          carry(
            object,
            section,
            travellers,
            target,
            location.makes === 'pods' ? workload : undefined,
            context,
            outcome,
          );
        }
      }
    }
  }
  return outcome;
};
