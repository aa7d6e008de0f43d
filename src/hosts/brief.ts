// Findings for hosts that have only an object's status to show them in.
import { nameOf } from '../kubernetes/objects.ts';
import { count, plain } from '../report/plain.ts';
import { clipped } from '../rules/phrases.ts';
import type { Finding } from '../rules/rule.ts';

const MAX_ERRORS = 3;
const MAX_LINES = 50;
const MAX_NAMES = 10;
const MAX_MESSAGE_LENGTH = 400;

function cut(text: string): string {
  return plain(clipped(text, MAX_MESSAGE_LENGTH));
}

/** One line, since it is kept in an object's status and shown behind a long prefix. */
export function formatRefusal({ findings }: { findings: readonly Finding[] }): string {
  const errors = findings.filter(({ severity }) => severity === 'error');
  const subject = ({ object }: Finding): string => (object ? `${nameOf(object)}: ` : '');
  const shown = errors.slice(0, MAX_ERRORS).map((each, index) => {
    const isRepeat = errors.slice(index + 1, MAX_ERRORS).some(({ remedy }) => remedy === each.remedy);
    return `${cut(subject(each) + each.message)}${each.remedy && !isRepeat ? ` ${cut(each.remedy)}` : ''} [${each.rule}]`;
  });
  const rest = errors.slice(MAX_ERRORS);
  const names = rest.slice(0, MAX_NAMES).map(({ object, rule }) => (object ? nameOf(object) : rule));
  const more =
    rest.length > 0
      ? [`${count(rest.length, 'more error')}: ${cut(names.join(', '))}${rest.length > MAX_NAMES ? ', …' : ''}`]
      : [];
  return `syncguard refused this sync. ${[...shown, ...more].join(' | ')}\n`;
}

export function warningLines(warnings: readonly Finding[]): string[] {
  return warnings.map(({ rule, message, remedy }) => `[${rule}] ${cut(message)}${remedy ? ` ${cut(remedy)}` : ''}`);
}

/** The first of them, a line each, with its object. */
export function listFindings(findings: readonly Finding[]): string {
  return findings
    .slice(0, MAX_LINES)
    .map((each) => `${each.object ? `${nameOf(each.object)}: ` : ''}${warningLines([each]).join()}`)
    .join('\n');
}
