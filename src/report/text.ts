import colors from 'picocolors';
import { groupBy } from '../collections.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { formatPlace } from '../manifests/field.ts';
import type { Severity } from '../rules/rule.ts';
import { headline, locate } from './model.ts';
import { plain } from './plain.ts';
import type { ReportedFinding } from './schema.ts';
import type { Verdict } from './verdict.ts';

const COLORS = { error: 'red', warning: 'yellow', fixed: 'green', note: 'cyan' } as const satisfies Record<
  Severity,
  string
>;
/** Of one rule and severity. Errors are always shown in full. */
const MAX_SHOWN = 50;

export function describeSubject({ object, application }: ReportedFinding): string {
  if (!object) return application ?? '';
  return `${nameOf(object)}${object.namespace ? ` in ${object.namespace}` : ''}${application ? `, of ${application}` : ''}`;
}

/** The source file where its line is known, and else the place in the input and the source file. */
export function describePlace({ input, source }: ReportedFinding): string {
  if (source?.line !== undefined) return formatPlace(source);
  return input ? `${formatPlace(input)}${source ? ` (${source.file})` : ''}` : '';
}

export function formatText(verdict: Verdict, color = false): string {
  const paint = colors.createColors(color);
  const format = (finding: ReportedFinding): string[] => {
    const { severity, rule, message, remedy } = finding;
    const subject = [describePlace(finding), describeSubject(finding)].map((each) => each && `${each} `).join('');
    return [
      `${paint[COLORS[severity]](paint.bold(severity))} ${plain(subject)}${paint.dim(`[${rule}]`)}`,
      `  ${plain(message)}`,
      ...(remedy ? [`  ${paint.bold('Do:')} ${plain(remedy)}`] : []),
    ];
  };
  // After an error nothing is applied, so the edits are beside the point.
  const hasError = verdict.findings.some(({ severity }) => severity === 'error');
  const relevant = verdict.findings.filter(
    ({ severity }) => !hasError || severity === 'error' || severity === 'warning',
  );
  const hidden = [...groupBy(relevant, ({ severity, rule }) => `${severity} [${rule}]`)]
    .map(([name, group]) => ({ name, rest: group[0]?.severity === 'error' ? [] : group.slice(MAX_SHOWN) }))
    .filter(({ rest }) => rest.length > 0);
  const isHidden = new Set(hidden.flatMap(({ rest }) => rest));
  return [
    ...relevant.filter((each) => !isHidden.has(each)).flatMap((each) => format(locate(each))),
    ...hidden.map(({ name, rest }) => `… and ${rest.length} more: ${name}`),
    `syncguard ${plain(headline(verdict))}\n`,
  ].join('\n');
}
