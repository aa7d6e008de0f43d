import type { Severity } from '../rules/rule.ts';
import { fileOf, headline, locate } from './model.ts';
import { plain } from './plain.ts';
import { fold } from './sections.ts';
import { describeSubject } from './subjects.ts';
import type { Verdict } from './verdict.ts';

const COMMANDS: Record<Severity, string> = { error: 'error', warning: 'warning', fixed: 'notice', note: 'notice' };

const escapeData = (text: string): string => plain(text).replaceAll('%', '%25');
const escapeProperty = (text: string): string => escapeData(text).replaceAll(':', '%3A').replaceAll(',', '%2C');

/** Workflow commands, which GitHub shows as annotations on the changed files. */
export function formatGithub(verdict: Verdict): string {
  // An annotation is on one line of one file, so only what is at the same place is told once.
  const all = verdict.survey
    ? fold(verdict.findings, (each) => JSON.stringify(fileOf(locate(each))))
    : verdict.findings.map((entry) => ({ entry, alike: [] }));
  const commands = all.map(({ entry, alike }) => {
    const finding = locate(entry);
    const { severity, rule, message, remedy, patch } = finding;
    const properties = Object.entries({ ...fileOf(finding), title: `syncguard ${rule}` }).filter(
      ([, value]) => value !== undefined,
    );
    const subject = describeSubject(finding);
    const said = [subject && `${subject}:`, message, remedy].filter(Boolean).join(' ');
    const others = alike.map((each) => `The same in ${describeSubject(locate(each))}`);
    const text = [said, ...(patch?.split('\n') ?? []), ...others].map(escapeData).join('%0A');
    return `::${COMMANDS[severity]} ${properties.map(([key, value]) => `${key}=${escapeProperty(String(value))}`).join(',')}::${text}`;
  });
  return [...commands, `syncguard ${plain(headline(verdict))}\n`].join('\n');
}
