import { conditionOf } from '../cluster-api/rules/network-messages.ts';
import { flatMap, groupBy } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { sourceFileOf } from '../kubernetes/provenance.ts';
import { placeOf, type Place } from '../manifests/field.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import type { Result } from '../pipeline/findings.ts';
import type { Severity } from '../rules/rule.ts';
import { count } from './plain.ts';
import type { Report, ReportedFinding } from './schema.ts';
import type { Entry, Verdict } from './verdict.ts';

/** Finding a line is slow, so a format calls this only for the findings that it shows. */
export function locate({ object, path, findSource, ...said }: Entry): ReportedFinding {
  if (!object) return said;
  const { apiVersion, kind, namespace, name } = object;
  const file = sourceFileOf(object);
  return {
    ...said,
    object: { apiVersion, kind, namespace: namespace || undefined, name },
    path: path && [...path],
    input: placeOf(object.origin, path ?? []),
    source: findSource?.(object, path ?? []) ?? (file === undefined ? undefined : { file }),
  };
}

/** The place in the user's own files, if there is one. */
export function fileOf({ source, input }: ReportedFinding): Place | undefined {
  return source ?? (input?.file === 'stdin' ? undefined : input);
}

/** Each edited object, as it was and as it is. */
export function editsOf({ request, objects }: Analysis): [before: KubeObject, after: KubeObject][] {
  return flatMap(request.objects.entries(), ([index, before]) =>
    before === objects[index] ? [] : [[before, objects[index] as KubeObject]],
  );
}

function summaryOf({ findings, results }: Verdict): Report['summary'] {
  const total = (severity: Severity): number => findings.filter((each) => each.severity === severity).length;
  const objects = results.reduce((sum, each) => sum + each.objects.length, 0);
  const [error, warning, fixed, note] = [total('error'), total('warning'), total('fixed'), total('note')];
  return { objects, changed: results.flatMap(editsOf).length, error, warning, fixed, note };
}

/** Only locks differ from one application to the next. */
function baselineOf(results: readonly Result[]): Report['baseline'] {
  const byName = groupBy(
    results.flatMap(({ request }) => request.deployed ?? []),
    ({ name }) => name,
  );
  const [[first] = []] = byName.values();
  return first ? { source: first.source, name: byName.size > 1 ? `${byName.size} locks` : first.name } : null;
}

/** The verdict in a few words, to follow "syncguard". */
export function headline(verdict: Verdict): string {
  const { results, unchecked, refused } = verdict;
  const { objects, changed, error, warning } = summaryOf(verdict);
  const against = baselineOf(results);
  const uncompared = against ? results.filter(({ baseline }) => !baseline).length : 0;
  const ofAll = `of ${count(results.length + unchecked.length, 'application')}`;
  const facts = [
    error > 0 ? count(error, 'error') : `${changed} of ${count(objects, 'object')} changed`,
    warning > 0 && count(warning, 'warning'),
    uncompared > 0 && `${uncompared} ${ofAll} with no baseline`,
    unchecked.length > 0 && `${unchecked.length} ${ofAll} not checked`,
  ];
  return `${refused ? 'refused' : 'passed'}${against ? ` against ${against.name}` : ''}: ${facts.filter(Boolean).join(', ')}`;
}

export function toReport(verdict: Verdict): Report {
  const { results, unchecked, findings } = verdict;
  return {
    reportVersion: 1,
    verdict: verdict.refused ? 'refused' : 'passed',
    baseline: baselineOf(results),
    summary: summaryOf(verdict),
    findings: findings.map(locate),
    clusters: results
      .flatMap(({ networks }) => networks)
      .map((each) => ({ namespace: each.cluster.namespace, name: each.cluster.name, conditions: [conditionOf(each)] })),
    applications:
      results.length + unchecked.length === 1
        ? undefined
        : [
            ...results.map((each) => ({ name: each.request.name, isChecked: true, baseline: baselineOf([each]) })),
            ...unchecked.map(({ name }) => ({ name, isChecked: false, baseline: null })),
          ],
  };
}
