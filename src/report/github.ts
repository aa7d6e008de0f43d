import type { Severity } from '../rules/rule.ts';
import { fileOf, headline, locate } from './model.ts';
import { plain } from './plain.ts';
import { describeSubject } from './text.ts';
import type { Verdict } from './verdict.ts';

const COMMANDS: Record<Severity, string> = { error: 'error', warning: 'warning', fixed: 'notice', note: 'notice' };

const escapeData = (text: string): string => plain(text).replaceAll('%', '%25');
const escapeProperty = (text: string): string => escapeData(text).replaceAll(':', '%3A').replaceAll(',', '%2C');

/** Workflow commands, which GitHub shows as annotations on the changed files. */
export function formatGithub(verdict: Verdict): string {
  const commands = verdict.findings.map((each) => {
    const finding = locate(each);
    const { severity, rule, message, remedy } = finding;
    const properties = Object.entries({ ...fileOf(finding), title: `syncguard ${rule}` }).filter(
      ([, value]) => value !== undefined,
    );
    const subject = describeSubject(finding);
    const text = [subject && `${subject}:`, message, remedy].filter(Boolean).join(' ');
    return `::${COMMANDS[severity]} ${properties.map(([key, value]) => `${key}=${escapeProperty(String(value))}`).join(',')}::${escapeData(text)}`;
  });
  return [...commands, `syncguard ${plain(headline(verdict))}\n`].join('\n');
}
