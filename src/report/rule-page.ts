import { ruleInfo, type RuleId } from '../rules/catalogue.ts';

const WAIVERS = {
  any: '`syncguard.dev/ignore` with `"true"` or this id',
  'by-id': '`syncguard.dev/ignore` with this id, but not with `"true"`',
  never: 'no annotation',
} as const;

/** In Markdown, which also reads well in a terminal. */
export function rulePage(id: RuleId): string {
  const { summary, consequence, remedy, severity, waiver } = ruleInfo(id);
  const facts = [
    `Consequence: ${consequence}`,
    `Remedy: ${remedy}`,
    `Severity: up to \`${severity}\`. Waived by ${WAIVERS[waiver ?? 'any']}.`,
  ];
  return `## ${id}\n\n${summary}\n\n${facts.map((fact) => `- ${fact}\n`).join('')}`;
}
