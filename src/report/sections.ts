// A repository's findings as a reviewer reads them.
import { groupBy, unique } from '../collections.ts';
import type { Entry, Verdict } from './verdict.ts';

/** A fault that this many applications have is told once. */
const MANY = 3;

export interface Folded {
  entry: Entry;
  /** The same fault elsewhere. */
  alike: readonly Entry[];
}

export interface Section {
  /** Empty for what concerns the whole run. */
  heading: string;
  findings: readonly Folded[];
}

/** What is left of a finding without the names and values that are its object's own. */
function patternOf({ rule, severity, message, patch, object }: Entry): string {
  const general = message.replace(/"[^"]*"/g, '""');
  return [rule, severity, patch, object ? general.replaceAll(object.name, '') : message].join();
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

export function describeApplication({ cluster, application = '' }: Pick<Entry, 'cluster' | 'application'>): string {
  return cluster === undefined ? application : `${application} on ${cluster}`;
}

/** By cluster and application. Those with the gravest findings come first. */
export function sectionsOf({ survey }: Verdict, findings: readonly Entry[]): Section[] {
  if (!survey) return [{ heading: '', findings: findings.map((entry) => ({ entry, alike: [] })) }];
  return [...groupBy(fold(findings), ({ entry }) => entry.cluster).values()].flatMap((ofCluster) =>
    [...groupBy(ofCluster, ({ entry }) => entry.application).values()].map((own) => {
      const { entry } = own[0] as Folded;
      const charts = entry.charts?.length ? ` (chart ${entry.charts.join(', ')})` : '';
      return { heading: survey.hide(describeApplication(entry) + charts), findings: own };
    }),
  );
}
