import { conditionOf } from '../cluster-api/rules/network-messages.ts';
import { flatMap, groupBy, unique } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { sourceFileOf } from '../kubernetes/provenance.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { placeOf, type Place } from '../manifests/field.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import type { Result } from '../pipeline/findings.ts';
import type { Severity } from '../rules/rule.ts';
import { count } from './plain.ts';
import type { Report, ReportedFinding } from './schema.ts';
import type { Entry, Verdict } from './verdict.ts';

/** Finding a line is slow, so a format calls this only for the findings that it shows. */
export function locate(entry: Entry): ReportedFinding {
  const { rule, severity, message, remedy, patch, application, cluster, object, path, findSource, hide } = entry;
  const file = object && sourceFileOf(object);
  const said = {
    message,
    remedy,
    patch,
    application,
    cluster,
    object: object && {
      apiVersion: object.apiVersion,
      kind: object.kind,
      namespace: object.namespace || undefined,
      name: object.name,
    },
    path: object && path && [...path],
  };
  return {
    rule,
    severity,
    ...(hide ? withoutSecrets(said, hide) : said),
    input: object && !entry.isLive ? placeOf(object.origin, path ?? []) : undefined,
    source: findSource?.(entry) ?? (file === undefined ? undefined : { file }),
    live: entry.live,
  };
}

export function withoutSecrets<Said>(said: Said, hide: (text: string) => string): Said {
  return JSON.parse(
    JSON.stringify(said, (_, value: unknown) => (typeof value === 'string' ? hide(value) : value)),
  ) as Said;
}

/** The place in the user's own files, if there is one. A comment's word for it counts for less than a file that was read. */
export function fileOf({ source, input }: ReportedFinding): Place | undefined {
  const isFile = input !== undefined && /\.(ya?ml|json)$/.test(input.file);
  if (source && (source.line !== undefined || !isFile)) return source;
  return input?.file === 'stdin' ? undefined : input;
}

/** Each edited object, as it was and as it is. */
export function editsOf({ request, objects }: Analysis): [before: KubeObject, after: KubeObject][] {
  if (request.host.appliesInput) return [];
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
    results.flatMap(({ request: { deployed } }) => (deployed && !deployed.isStandIn ? deployed : [])),
    ({ name }) => name,
  );
  const [[first] = []] = byName.values();
  return first ? { source: first.source, name: byName.size > 1 ? `${byName.size} locks` : first.name } : null;
}

function baselineOfAll({ results, survey }: Verdict): Report['baseline'] {
  return survey?.revision === undefined ? baselineOf(results) : { source: 'file', name: survey.revision };
}

export function coverageOf({ results, unchecked, survey }: Verdict): Report['coverage'] {
  if (!survey) return undefined;
  const seenInPart = results.filter(({ hasGaps }) => hasGaps).length;
  const [seen, unchanged, notSeen] = [results.length - seenInPart, survey.unchanged.length, unchecked.length];
  const workloads = flatMap(results, ({ request }) => request.objects.filter(workloadOf)).length;
  return { applications: seen + seenInPart + unchanged + notSeen, seen, seenInPart, unchanged, notSeen, workloads };
}

const listed = (facts: readonly (string | false)[]): string => facts.filter(Boolean).join(', ');

function headlineOfScan({ cluster, namespaces, pods, faulty, unwired, notRead }: NonNullable<Report['scan']>): string {
  const found = listed([
    faulty === 0 ? 'no wrong pods' : `${count(faulty, 'object')} with wrong pods`,
    unwired > 0 && `${count(unwired, 'object')} with no pods or port`,
  ]);
  const closed = unique(notRead.flatMap(({ namespace }) => namespace ?? []));
  const inPart = closed.filter((each) => namespaces.includes(each)).length;
  const kinds = unique(notRead.filter((each) => !each.namespace && each.cause !== 'unlisted').map(({ kind }) => kind));
  const missed = listed([
    closed.length > inPart && count(closed.length - inPart, 'namespace'),
    inPart > 0 && `part of ${count(inPart, 'namespace')}`,
    notRead.some(({ cause }) => cause === 'unlisted') && 'namespaces that it cannot list',
    kinds.length > 0 && count(kinds.length, 'kind'),
  ]);
  const seen = `${count(pods, 'pod')} in ${count(namespaces.length, 'namespace')} seen`;
  return `scanned ${missed && 'part of '}cluster ${cluster}: ${found}${missed && ' in what it read'}; ${seen}${missed && `; not read: ${missed}`}`;
}

/** The verdict in a few words, to follow "syncguard". */
export function headline(verdict: Verdict): string {
  const { results, unchecked, refused, scan } = verdict;
  if (scan) return headlineOfScan(scan);
  const { objects, changed, error, warning, note } = summaryOf(verdict);
  const [baseline, coverage] = [baselineOfAll(verdict), coverageOf(verdict)];
  const isAudit = results.length > 0 && results.every(({ settings }) => settings.isAudit);
  const against = `${isAudit && !refused ? ' in audit mode' : ''}${baseline ? ` against ${baseline.name}` : ''}`;
  if (coverage) {
    const { applications, seen, seenInPart, unchanged, notSeen, workloads } = coverage;
    if (unchanged === applications && verdict.findings.length === 0)
      return `passed${against}: the change affects no application, of ${applications} found`;
    const passed = notSeen + seenInPart > 0 ? 'passed what it saw' : 'passed';
    const word = error === 0 && notSeen === applications ? 'saw nothing' : refused ? 'refused' : passed;
    const found =
      listed([error > 0 && count(error, 'error'), warning > 0 && count(warning, 'warning')]) ||
      (refused && note > 0 ? count(note, 'note') : '');
    const rest = listed([
      seenInPart > 0 && `${seenInPart} seen in part`,
      unchanged > 0 && `${unchanged} unchanged`,
      `${notSeen} not seen`,
    ]);
    return `${word}${against}: ${found && `${found}; `}${seen} of ${count(applications, 'application')} seen, ${rest}; ${count(workloads, 'workload')} seen`;
  }
  const uncompared = baseline ? results.filter((each) => !each.baseline).length : 0;
  const ofAll = `of ${count(results.length + unchecked.length, 'application')}`;
  const unfollowed = verdict.findings.filter(({ rule, object }) => rule === 'not-rendered' && object).length;
  const facts = listed([
    error > 0 ? count(error, 'error') : `${changed} of ${count(objects, 'object')} changed`,
    warning > 0 && count(warning, 'warning'),
    uncompared > 0 && `${uncompared} ${ofAll} with no baseline`,
    unchecked.length > 0 && `${unchecked.length} ${ofAll} not checked`,
    unfollowed > 0 && `${count(unfollowed, 'declared application')} not followed`,
  ]);
  return `${refused ? 'refused' : 'passed'}${against}: ${facts}`;
}

function applicationsOf({ results, unchecked, survey }: Verdict): Report['applications'] {
  if (!survey && results.length + unchecked.length <= 1) return undefined;
  const all = [
    ...results.map(({ request: { name }, cluster, charts }, index) => ({
      ...{ name, cluster, isChecked: true, charts: charts?.length ? [...charts] : undefined },
      baseline: baselineOf(results.slice(index, index + 1)),
    })),
    ...unchecked.map(({ name, cluster }) => ({ name, cluster, isChecked: false, baseline: null })),
    ...(survey?.unchanged ?? []).map(({ name, cluster }) => ({
      name,
      cluster,
      isChecked: false,
      isUnchanged: true,
      baseline: null,
    })),
  ];
  return survey ? withoutSecrets(all, survey.hide) : all;
}

export function toReport(verdict: Verdict): Report {
  const { results, findings, survey } = verdict;
  const clusters = results
    .flatMap(({ networks }) => networks)
    .filter(({ isOwn }) => isOwn)
    .map((each) => ({ namespace: each.cluster.namespace, name: each.cluster.name, conditions: [conditionOf(each)] }));
  return {
    reportVersion: 1,
    verdict: verdict.refused ? 'refused' : 'passed',
    baseline: baselineOfAll(verdict),
    summary: summaryOf(verdict),
    findings: findings.map(locate),
    clusters: survey ? withoutSecrets(clusters, survey.hide) : clusters,
    applications: applicationsOf(verdict),
    coverage: coverageOf(verdict),
    scan: verdict.scan,
  };
}
