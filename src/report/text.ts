import { groupBy } from '../collections.ts';
import { byCause } from './causes.ts';
import { headline } from './model.ts';
import { sectionsOf, wholesAmong } from './sections.ts';
import type { Entry, Verdict } from './verdict.ts';
import { Writer, type Terminal } from './writer.ts';

/** Of one rule and severity. Errors are always shown in full. */
const MAX_SHOWN = 50;

export function formatText(verdict: Verdict, terminal: Terminal = {}): string {
  const writer = new Writer(terminal);
  // After an error nothing is applied, so the edits are beside the point. What was not seen never is.
  const hasError = verdict.findings.some(({ severity }) => severity === 'error');
  const wholeOf = wholesAmong(verdict.findings.filter(({ severity }) => severity === 'error'));
  const isEssential = (each: Entry): boolean =>
    verdict.scan !== undefined ||
    each.severity === 'error' ||
    (each.rule === 'not-rendered' && !each.object) ||
    wholeOf(each) !== undefined;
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
      ...writer.section(section),
      ...byCause(section.findings).flatMap((group) => [...writer.group(group, section), '']),
    ]),
    ...hidden.map(({ name, rest }) => `… and ${rest.length} more: ${name}`),
    ...writer.lastLine(`syncguard ${headline(verdict)}`),
    '',
  ].join('\n');
}
