import { clustersIn, conditionOf, networkIn } from '../cluster-api/rules/networks.ts';
import { sourceFileOf } from '../kubernetes/provenance.ts';
import { placeOf, type Place } from '../manifests/field.ts';
import type { Result } from '../pipeline/run.ts';
import type { Finding, Severity } from '../rules/rule.ts';
import { count } from './plain.ts';
import type { Report, ReportedFinding } from './schema.ts';

/** Finding a line is slow, so a format calls this only for the findings that it shows. */
export function locate(
  { rule, severity, message, remedy, object, path }: Finding,
  { request }: Result,
): ReportedFinding {
  if (!object) return { rule, severity, message, remedy };
  const { apiVersion, kind, namespace, name } = object;
  const file = sourceFileOf(object);
  return {
    rule,
    severity,
    message,
    remedy,
    object: { apiVersion, kind, namespace: namespace || undefined, name },
    path: path && [...path],
    input: placeOf(object.origin, path ?? []),
    source: request.findSource?.(object, path ?? []) ?? (file === undefined ? undefined : { file }),
  };
}

/** The place in the user's own files, if there is one. */
export function fileOf({ source, input }: ReportedFinding): Place | undefined {
  return source ?? (input?.file === 'stdin' ? undefined : input);
}

function summaryOf({ findings, plan, request }: Result): Report['summary'] {
  const total = (severity: Severity): number => findings.filter((each) => each.severity === severity).length;
  const changed = plan.objects.filter((object, index) => object !== request.input.objects[index]).length;
  return {
    objects: plan.objects.length,
    changed,
    error: total('error'),
    warning: total('warning'),
    fixed: total('fixed'),
    note: total('note'),
  };
}

/** The verdict in a few words, to follow "syncguard". */
export function headline(result: Result): string {
  const { objects, changed, error, warning } = summaryOf(result);
  const against = result.request.deployed ? ` against ${result.request.deployed.name}` : '';
  const facts = [
    error > 0 ? count(error, 'error') : `${changed} of ${count(objects, 'object')} changed`,
    ...(warning > 0 ? [count(warning, 'warning')] : []),
  ];
  return `${result.refused ? 'refused' : 'passed'}${against}: ${facts.join(', ')}`;
}

export function toReport(result: Result): Report {
  const { deployed, settings } = result.request;
  const context = { inventory: result.after, baseline: result.baseline, settings };
  return {
    reportVersion: 1,
    verdict: result.refused ? 'refused' : 'passed',
    baseline: deployed ? { source: deployed.source, name: deployed.name } : null,
    summary: summaryOf(result),
    findings: result.findings.map((each) => locate(each, result)),
    clusters: clustersIn(context).map((cluster) => ({
      namespace: cluster.namespace,
      name: cluster.name,
      conditions: [conditionOf(networkIn(cluster, context))],
    })),
  };
}
