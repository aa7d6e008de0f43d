import { SEVERITIES } from '../pipeline/findings.ts';
import type { Verdict } from '../report/verdict.ts';

/** Whether some finding is of a rule, or at least of a severity, that `--fail-on` names. */
export function meetsThreshold({ findings }: Verdict, failOn: readonly string[] = []): boolean {
  const mildest = SEVERITIES.findLastIndex((severity) => failOn.includes(severity));
  return findings.some(({ rule, severity }) => SEVERITIES.indexOf(severity) <= mildest || failOn.includes(rule));
}
