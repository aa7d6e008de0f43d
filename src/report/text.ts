import colors from 'picocolors';
import { groupBy } from '../collections.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { formatPlace } from '../manifests/field.ts';
import type { Severity } from '../rules/rule.ts';
import { headline, locate } from './model.ts';
import { plain } from './plain.ts';
import type { ReportedFinding } from './schema.ts';
import { describeApplication, inSection, othersOf, sectionsOf, type Folded, type Section } from './sections.ts';
import type { Entry, Verdict } from './verdict.ts';

const COLORS = { error: 'red', warning: 'yellow', fixed: 'green', note: 'cyan' } as const satisfies Record<
  Severity,
  string
>;
/** Of one rule and severity. Errors are always shown in full. */
const MAX_SHOWN = 50;

export function describeSubject(finding: ReportedFinding): string {
  const [{ object }, application] = [finding, describeApplication(finding)];
  if (!object) return application;
  return `${nameOf(object)}${object.namespace ? ` in ${object.namespace}` : ''}${application ? `, of ${application}` : ''}`;
}

/** The source file where its line is known, and else the place in the input and the source file. */
export function describePlace({ input, source }: ReportedFinding): string {
  if (source?.line !== undefined) return formatPlace(source);
  return input ? `${formatPlace(input)}${source ? ` (${source.file})` : ''}` : (source?.file ?? '');
}

export function formatText(verdict: Verdict, color = false): string {
  const paint = colors.createColors(color);
  const whereOf = (finding: ReportedFinding): string =>
    [describePlace(finding), describeSubject(finding)].filter(Boolean).join(' ');
  const format = (folded: Folded, section: Section): string[] => {
    const finding = inSection(locate(folded.entry), section);
    const { lead, others } = othersOf(folded);
    const { severity, rule, message, remedy, patch } = finding;
    const where = whereOf(finding);
    return [
      `${paint[COLORS[severity]](paint.bold(severity))} ${plain(where && `${where} `)}${paint.dim(`[${rule}]`)}`,
      `  ${plain(message)}`,
      ...(remedy ? [`  ${paint.bold('Do:')} ${plain(remedy)}`] : []),
      ...(patch?.split('\n').map((line) => `    ${plain(line)}`) ?? []),
      ...(others.length > 0 ? [`  ${paint.bold(lead)}`] : []),
      ...others.map((each) => `    ${plain(whereOf(each))}`),
    ];
  };
  // After an error nothing is applied, so the edits are beside the point. What was not seen never is.
  const hasError = verdict.findings.some(({ severity }) => severity === 'error');
  const isEssential = ({ severity, rule, object }: Entry): boolean =>
    verdict.scan !== undefined || severity === 'error' || (rule === 'not-rendered' && !object);
  const relevant = verdict.findings.filter((each) => !hasError || isEssential(each) || each.severity === 'warning');
  const optional = relevant.filter((each) => !isEssential(each));
  const hidden = [...groupBy(optional, ({ severity, rule }) => `${severity} [${rule}]`)]
    .map(([name, group]) => ({ name, rest: group.slice(MAX_SHOWN) }))
    .filter(({ rest }) => rest.length > 0);
  const isHidden = new Set(hidden.flatMap(({ rest }) => rest));
  const sections = sectionsOf(
    verdict,
    relevant.filter((each) => !isHidden.has(each)),
  );
  return [
    ...sections.flatMap((section) => [
      ...(section.heading ? [paint.bold(`== ${plain(section.heading)}`)] : []),
      ...section.findings.flatMap((each) => format(each, section)),
      ...(verdict.survey ? [''] : []),
    ]),
    ...hidden.map(({ name, rest }) => `… and ${rest.length} more: ${name}`),
    `syncguard ${plain(headline(verdict))}\n`,
  ].join('\n');
}
