import { structuredPatch } from 'diff';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { renderDocuments } from '../manifests/render.ts';
import { sentences, type Todo } from '../rules/told.ts';
import { byCause, type Group, type Member } from './causes.ts';
import { diffOf } from './layout.ts';
import { editsOf, headline, locate } from './model.ts';
import { count, plain, plainLines } from './plain.ts';
import type { ReportedFinding } from './schema.ts';
import { inSection, othersOf, sectionsOf, type Section } from './sections.ts';
import { describePlace, describeSubject } from './subjects.ts';
import type { Verdict } from './verdict.ts';

/** Of the findings, and of the diff. GitHub takes 65,536 characters in a comment. */
const MAX_SECTION_LENGTH = 30_000;
const MAX_LINE_LENGTH = 200;
const MAX_ALIKE = 50;

/** A zero-width space keeps a mention, a reference or an address from becoming a link. */
function asText(text: string): string {
  return plain(text)
    .replace(/[\\`*_[\]|~$!]/g, '\\$&')
    .replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/@|(?<!&)#(?=\d)|:(?=\/\/)|www(?=\.)/gi, '$&&#8203;');
}

/** As many of the items as fit, and how many did not. */
function fit<Item>(
  items: readonly Item[],
  render: (item: Item) => string,
  room = MAX_SECTION_LENGTH,
): { parts: string[]; rest: number } {
  const parts: string[] = [];
  let length = 0;
  for (const item of items) {
    const part = render(item);
    if ((length += part.length + 1) > room) break;
    parts.push(part);
  }
  return { parts, rest: items.length - parts.length };
}

function fenced(language: string, text: string): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

const indented = (text: string): string[] => text.split('\n').map((line) => `  ${line}`);

function renderSubject(finding: ReportedFinding): string {
  const [name, place] = [asText(describeSubject(finding)), asText(describePlace(finding))];
  return `${name && ` **${name}**`}${place && ` (${place})`}`;
}

function renderGroup({ shared, members, counted }: Group, section: Section): string {
  const last = counted ? [`- ${asText(counted)}`] : [];
  if (!shared) return [renderFinding(members[0] as Member, section), ...last].join('\n  ');
  const { severity } = (members[0] as Member).folded.entry;
  const line = `- **${severity}** on **${asText(shared.subject)}**, with one cause: ${asText(shared.problem)}`;
  const cost = shared.cost ? [`- **Cost:** ${asText(shared.cost)}`] : [];
  const { parts, rest } = fit(members, (each) => renderFinding(each, section), MAX_SECTION_LENGTH / 4);
  const more = rest > 0 ? [`- ${count(rest, 'more finding')} not shown.`] : [];
  return [line, ...cost, ...parts.flatMap((part) => part.split('\n')), ...more, ...last].join('\n  ');
}

/** A command in it becomes code, so that it can be copied. */
function renderRemedy(label: string, remedy: string, todo?: Todo): string[] {
  return [
    `- **${label}** ${asText(todo?.lead ?? remedy)}`,
    ...(todo ? indented(fenced('sh', plain(todo.command))) : []),
  ];
}

function renderFinding({ folded, told, remedyLabel }: Member, section: Section): string {
  const finding = inSection(locate(folded.entry), section);
  const { severity, rule, remedy, patch } = finding;
  const { lead, others } = othersOf(folded);
  // syncguard's own edits have a diff of their own, at the end.
  const diff = severity === 'fixed' ? [] : diffOf(told.changes ?? [], Infinity);
  const said = sentences(told.problem, diff.length === 0 && told.inWords, told.outcome);
  const below = [
    ...(diff.length > 0 ? fenced('diff', diff.map(plain).join('\n')).split('\n') : []),
    ...(told.cost ? [`- **Cost:** ${asText(told.cost)}`] : []),
    ...(remedy && remedyLabel ? renderRemedy(remedyLabel, remedy, told.todo) : []),
    ...(patch ? indented(fenced('yaml', plainLines(patch))) : []),
    ...(others.length > 0
      ? [
          `- ${lead}`,
          ...others.slice(0, MAX_ALIKE).map((each) => `  -${renderSubject(each)}`),
          ...(others.length > MAX_ALIKE ? [`  - and ${others.length - MAX_ALIKE} more`] : []),
        ]
      : []),
  ];
  return [`- **${severity}** \`${rule}\`${renderSubject(finding)}${said && `: ${asText(said)}`}`, ...below].join(
    '\n  ',
  );
}

/** Of the objects and not of the text, whose neighbouring lines could be a Secret's. */
function renderEdit([before, after]: readonly [KubeObject, KubeObject]): string {
  const name = `${after.namespace && `${after.namespace}/`}${nameOf(after)}`;
  const { hunks } = structuredPatch(name, name, renderDocuments([before.body]), renderDocuments([after.body]), '', '', {
    context: 2,
  });
  const lines = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
  return [`--- ${name}`, `+++ ${name}`, ...lines].map((line) => plain(line.slice(0, MAX_LINE_LENGTH))).join('\n');
}

function renderDiff({ results, findings }: Verdict): string[] {
  const pairs = results.flatMap(editsOf);
  if (pairs.length === 0 || findings.some(({ severity }) => severity === 'error')) return [];
  const { parts, rest } = fit(pairs, renderEdit);
  return [
    `<details><summary>Edits to ${count(pairs.length, 'object')}</summary>`,
    fenced('diff', parts.join('\n')),
    ...(rest > 0 ? [`${count(rest, 'more object')} not shown.`] : []),
    '</details>',
  ];
}

/** For a pull request's comment. The first line lets a bot find the comment again. */
export function formatMarkdown(verdict: Verdict): string {
  const items = sectionsOf(verdict, verdict.findings).flatMap((section) =>
    byCause(section.findings).map((group, index) => ({ group, section, isFirst: index === 0 })),
  );
  const { parts, rest } = fit(items, ({ group, section, isFirst }) => {
    const above = section.heading && isFirst ? `\n#### ${asText(section.heading)}\n\n` : '';
    return above + renderGroup(group, section);
  });
  const sections = [
    '<!-- syncguard -->',
    `### syncguard ${asText(headline(verdict))}`,
    parts.join('\n').trim(),
    rest > 0 && `${count(rest, 'more finding')} not shown.`,
    ...renderDiff(verdict),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}
