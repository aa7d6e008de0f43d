import type { CannotRun } from '../errors.ts';
import type { Place } from '../manifests/field.ts';
import { SEVERITIES, type Result } from '../pipeline/findings.ts';
import type { Finding } from '../rules/rule.ts';
import type { Report, ReportedFinding } from './schema.ts';

/** Where in the user's own files a finding is. */
export type SourceFinder = (finding: Finding) => Place | undefined;

interface Placed {
  findSource?: SourceFinder;
  /** The cluster that a repository deploys it to. */
  cluster?: string;
  /** The name and version of each chart. */
  charts?: readonly string[];
}

export interface Checked extends Result, Placed {
  /** Some of what it deploys was not seen. */
  hasGaps?: boolean;
}

/** An application that could not be checked. */
export interface Unchecked extends Placed {
  name: string;
  error: CannotRun;
  findings: readonly Finding[];
}

/** What only the check of a whole repository has. */
export interface Survey {
  /** The applications that the change cannot affect. */
  unchanged: readonly { name: string; cluster?: string }[];
  revision?: string;
  /** About the whole run. */
  findings: readonly Finding[];
  /** Takes the values of Secrets out of a text. */
  hide: (text: string) => string;
}

export interface Entry extends Finding, Placed {
  /** Its application's name, where there are several. */
  application?: string;
  hide?: Survey['hide'];
  /** Its object is in a cluster, and in no file. */
  isLive?: boolean;
  live?: ReportedFinding['live'];
}

/** What a report tells: the outcome for one application, or for several. */
export interface Verdict {
  results: readonly Checked[];
  unchecked: readonly Unchecked[];
  /** Gravest first, then in the order of the applications. */
  findings: readonly Entry[];
  refused: boolean;
  survey?: Survey;
  /** What a scan of a cluster covered. It has no results. */
  scan?: Report['scan'];
}

export function verdictOf(results: readonly Checked[], unchecked: readonly Unchecked[] = [], survey?: Survey): Verdict {
  const isNamed = results.length + unchecked.length > 1 || survey !== undefined;
  const parts = [...unchecked, ...results.map((each) => ({ ...each, name: each.request.name }))];
  const findings = [
    ...parts.flatMap(({ name, findings, findSource, cluster, charts }) =>
      findings.map((each): Entry => ({
        ...each,
        findSource,
        cluster,
        charts,
        application: isNamed ? name : undefined,
        hide: survey?.hide,
      })),
    ),
    ...(survey?.findings ?? []),
  ].sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return { results, unchecked, findings, refused: findings[0]?.severity === 'error', survey };
}
