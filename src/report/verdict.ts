import type { CannotRun } from '../errors.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Place } from '../manifests/field.ts';
import type { Path } from '../manifests/value.ts';
import { SEVERITIES, type Result } from '../pipeline/findings.ts';
import type { Finding } from '../rules/rule.ts';

/** Where in the user's own files a field of an object is written. */
export type SourceFinder = (object: KubeObject, path: Path) => Place | undefined;

export interface Checked extends Result {
  findSource?: SourceFinder;
}

/** An application that could not be checked. */
export interface Unchecked {
  name: string;
  error: CannotRun;
  findings: readonly Finding[];
}

export interface Entry extends Finding {
  /** Its application's name, where there are several. */
  application?: string;
  findSource?: SourceFinder;
}

/** What a report tells: the outcome for one application, or for several. */
export interface Verdict {
  results: readonly Checked[];
  unchecked: readonly Unchecked[];
  /** Gravest first, then in the order of the applications. */
  findings: readonly Entry[];
  refused: boolean;
}

export function verdictOf(results: readonly Checked[], unchecked: readonly Unchecked[] = []): Verdict {
  const isSeveral = results.length + unchecked.length > 1;
  const parts = [
    ...unchecked.map((each) => ({ ...each, findSource: undefined })),
    ...results.map((each) => ({ ...each, name: each.request.name })),
  ];
  const findings = parts
    .flatMap(({ name, findings, findSource }) =>
      findings.map((each) => ({ ...each, findSource, application: isSeveral ? name : undefined })),
    )
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return { results, unchecked, findings, refused: findings[0]?.severity === 'error' };
}
