// A repository's findings as a reviewer reads them.
import { isDeepStrictEqual } from 'node:util';
import { groupBy, unique } from '../collections.ts';
import { SEVERITIES } from '../pipeline/findings.ts';
import { sentences } from '../rules/told.ts';
import { locate } from './model.ts';
import type { ReportedFinding } from './schema.ts';
import type { Entry, Verdict } from './verdict.ts';

/** A fault that this many applications have is told once. */
const MANY = 3;

/** Of the others that have it, how many are named. Each error and each application that was not seen is. */
const NAMED = 5;

export interface Folded {
  entry: Entry;
  /** The same fault elsewhere. */
  alike: readonly Entry[];
  /** Those are of its own application, and are all named. */
  isRepeat?: true;
  /** Findings of other rules that only say part of this one again. */
  parts?: readonly Entry[];
}

export interface Section {
  /** Empty outside a repository. */
  heading: string;
  /** The heading names the one application that the findings are of. */
  isApplications?: boolean;
  findings: readonly Folded[];
}

/** What is left of a finding without the names and values that are its object's own. */
function patternOf({ rule, severity, message, told, patch, object }: Entry): string {
  // A cost may name other objects of its application.
  const general = (told ? sentences(told.problem, told.inWords, told.outcome) : message).replace(/"[^"]*"/g, '""');
  return [
    rule,
    severity,
    patch,
    object ? general.replace(/[\w.-]+/g, (word) => (word === object.name ? '' : word)) : message,
  ].join();
}

export function fold(findings: readonly Entry[], apartBy: (entry: Entry) => string = () => ''): Folded[] {
  const groups = groupBy(findings, (each) => patternOf(each) + apartBy(each));
  const folded = new Map<Entry, Entry[]>();
  for (const group of groups.values()) {
    const isMany = unique(group.map(({ cluster, application }) => `${cluster} ${application}`)).length >= MANY;
    for (const entry of isMany ? group.slice(0, 1) : group) folded.set(entry, isMany ? group.slice(1) : []);
  }
  return findings.flatMap((entry) => (folded.has(entry) ? { entry, alike: folded.get(entry) ?? [] } : []));
}

/** Objects of one application of which the very same is said, as when one kustomize label leaks into all selectors. */
function foldRepeats(findings: readonly Folded[]): Folded[] {
  const keyOf = (folded: Folded): unknown => {
    const { rule, severity, message, remedy, patch, cluster, application, object, told } = folded.entry;
    const isApart = !object || folded.alike.length > 0;
    return isApart
      ? folded
      : [rule, severity, message, remedy, patch, cluster, application, told?.cause && object.namespace].join();
  };
  return [...groupBy(findings, keyOf).values()].map((same) => {
    const [first, ...others] = same as [Folded, ...Folded[]];
    return others.length > 0 ? { entry: first.entry, alike: others.map(({ entry }) => entry), isRepeat: true } : first;
  });
}

export function describeApplication({ cluster, application = '' }: Pick<Entry, 'cluster' | 'application'>): string {
  return cluster === undefined ? application : `${application} on ${cluster}`;
}

/** Gives the finding that another is part of, unless the part is the graver of the two. */
export function wholesAmong(findings: readonly Entry[]): (part: Entry) => Entry | undefined {
  const keyOf = ({ cluster, application }: Entry, rule: string, id?: string): string =>
    [cluster, application, rule, id].join();
  const byKey = new Map(findings.map((each) => [keyOf(each, each.rule, each.object?.id), each]));
  return (each) => {
    const { rule = '', ids = [] } = each.told?.partOf ?? {};
    return ids
      .flatMap((id) => byKey.get(keyOf(each, rule, id)) ?? [])
      .find(({ severity }) => SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(each.severity));
  };
}

function foldParts(findings: readonly Entry[], foldRest: (rest: readonly Entry[]) => Folded[]): Folded[] {
  const byWhole = groupBy(findings, wholesAmong(findings));
  return foldRepeats(foldRest(byWhole.get(undefined) ?? [])).map((folded) => ({
    ...folded,
    parts: [folded.entry, ...folded.alike].flatMap((each) => byWhole.get(each) ?? []),
  }));
}

/** By cluster and application. Those with the gravest findings come first. */
export function sectionsOf({ survey }: Verdict, findings: readonly Entry[]): Section[] {
  const all = foldParts(findings, survey ? fold : (rest) => rest.map((entry) => ({ entry, alike: [] })));
  if (!survey) return [{ heading: '', findings: all }];
  const unseen = all.filter(({ entry }) => entry.rule === 'not-rendered' && entry.severity !== 'error');
  const general = all.filter(({ entry }) => entry.application === undefined);
  const rest = all.filter((each) => !unseen.includes(each) && !general.includes(each));
  const applications = [...groupBy(rest, ({ entry }) => entry.cluster).values()].flatMap((ofCluster) =>
    [...groupBy(ofCluster, ({ entry }) => entry.application).values()].map((own) => {
      const { entry } = own[0] as Folded;
      const charts = entry.charts?.length ? ` (chart ${entry.charts.join(', ')})` : '';
      return { heading: survey.hide(describeApplication(entry) + charts), isApplications: true, findings: own };
    }),
  );
  const others = [
    { heading: 'Not seen', findings: unseen },
    { heading: 'The whole run', findings: general },
  ];
  return [...applications, ...others.filter((each) => each.findings.length > 0)];
}

/** Less what its section's heading says. */
export function inSection(finding: ReportedFinding, { isApplications }: Section): ReportedFinding {
  return isApplications ? { ...finding, application: undefined, cluster: undefined } : finding;
}

/** The others that have a fault, each without what it shares with the first, and a heading for them. */
export function othersOf({ entry, alike, isRepeat }: Folded): { lead: string; others: ReportedFinding[] } {
  const named = isRepeat || entry.severity === 'error' || entry.rule === 'not-rendered' ? alike : alike.slice(0, NAMED);
  if (named.length === 0) return { lead: '', others: [] };
  const first = locate(entry);
  const others = named.map(locate).map((each) => ({
    ...each,
    ...(each.cluster === first.cluster && { cluster: undefined }),
    ...(isRepeat && { application: undefined }),
    ...(!isRepeat && isDeepStrictEqual(each.source, first.source) && { source: undefined, input: undefined }),
  }));
  return { lead: `The same in ${alike.length} more${named.length < alike.length ? ', such as' : ''}:`, others };
}
