import colors from 'picocolors';
import { groupBy } from '../collections.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { formatPlace, placeOf } from '../manifests/field.ts';
import type { Result } from '../pipeline/run.ts';
import type { Finding, Severity } from '../rules/rule.ts';
import { count, plain } from './plain.ts';

const COLORS = { error: 'red', warning: 'yellow', fixed: 'green', note: 'cyan' } as const satisfies Record<
  Severity,
  string
>;
/** Of one rule and severity. Errors are always shown in full. */
const MAX_SHOWN = 50;

export function summarize({ findings, refused, plan, request }: Result): string {
  const total = (severity: Severity): number => findings.filter((each) => each.severity === severity).length;
  const changed = plan.objects.filter((object, index) => object !== request.input.objects[index]).length;
  const against = request.deployed ? ` against ${request.deployed.name}` : '';
  const verdict = refused
    ? `refused${against}: ${count(total('error'), 'error')}`
    : `passed${against}: ${changed} of ${count(plan.objects.length, 'object')} changed`;
  return `${verdict}${total('warning') > 0 ? `, ${count(total('warning'), 'warning')}` : ''}`;
}

export function formatFindings(findings: readonly Finding[], color: boolean): string {
  const paint = colors.createColors(color);
  const format = ({ severity, rule, object, path = [], message, remedy }: Finding): string[] => {
    const subject = object
      ? `${formatPlace(placeOf(object.origin, path))} ${nameOf(object)}${object.namespace && ` in ${object.namespace}`} `
      : '';
    return [
      `${paint[COLORS[severity]](paint.bold(severity))} ${plain(subject)}${paint.dim(`[${rule}]`)}`,
      `  ${plain(message)}`,
      ...(remedy ? [`  ${paint.bold('Do:')} ${plain(remedy)}`] : []),
    ];
  };
  const groups = [...groupBy(findings, ({ severity, rule }) => `${severity} [${rule}]`)];
  const hidden = groups
    .map(([name, group]) => ({ name, rest: group[0]?.severity === 'error' ? [] : group.slice(MAX_SHOWN) }))
    .filter(({ rest }) => rest.length > 0);
  const isHidden = new Set(hidden.flatMap(({ rest }) => rest));
  const lines = [
    ...findings.filter((each) => !isHidden.has(each)).flatMap(format),
    ...hidden.map(({ name, rest }) => `… and ${rest.length} more: ${name}`),
  ];
  return lines.map((line) => `${line}\n`).join('');
}

export function formatText(result: Result, color = false): string {
  // After a refusal nothing is applied, so the edits are beside the point.
  const shown = result.findings.filter(
    ({ severity }) => !result.refused || severity === 'error' || severity === 'warning',
  );
  return `${formatFindings(shown, color)}syncguard ${plain(summarize(result))}\n`;
}
