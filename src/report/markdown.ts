import { structuredPatch } from 'diff';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { renderDocuments } from '../manifests/render.ts';
import { editsOf, headline, locate } from './model.ts';
import { count, plain } from './plain.ts';
import type { ReportedFinding } from './schema.ts';
import { describePlace, describeSubject } from './text.ts';
import type { Verdict } from './verdict.ts';

/** Of the findings, and of the diff. GitHub takes 65,536 characters in a comment. */
const MAX_SECTION_LENGTH = 30_000;
const MAX_LINE_LENGTH = 200;

/** A zero-width space keeps a mention, a reference or an address from becoming a link. */
function asText(text: string): string {
  return plain(text)
    .replace(/[\\`*_[\]|~$!]/g, '\\$&')
    .replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/@|(?<!&)#(?=\d)|:(?=\/\/)|www(?=\.)/gi, '$&&#8203;');
}

/** As many of the items as fit, and how many did not. */
function fit<Item>(items: readonly Item[], render: (item: Item) => string): { parts: string[]; rest: number } {
  const parts: string[] = [];
  let length = 0;
  for (const item of items) {
    const part = render(item);
    if ((length += part.length + 1) > MAX_SECTION_LENGTH) break;
    parts.push(part);
  }
  return { parts, rest: items.length - parts.length };
}

function renderFinding(finding: ReportedFinding): string {
  const { severity, rule, message, remedy } = finding;
  const [name, place] = [asText(describeSubject(finding)), asText(describePlace(finding))];
  const subject = `${name && ` **${name}**`}${place && ` (${place})`}`;
  return `- **${severity}** \`${rule}\`${subject}: ${asText(message)}${remedy ? ` _${asText(remedy)}_` : ''}`;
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
  const diff = parts.join('\n');
  const fence = '`'.repeat((diff.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  return [
    `<details><summary>Edits to ${count(pairs.length, 'object')}</summary>`,
    `${fence}diff\n${diff}\n${fence}`,
    ...(rest > 0 ? [`${count(rest, 'more object')} not shown.`] : []),
    '</details>',
  ];
}

/** For a pull request's comment. The first line lets a bot find the comment again. */
export function formatMarkdown(verdict: Verdict): string {
  const { parts, rest } = fit(verdict.findings, (each) => renderFinding(locate(each)));
  const sections = [
    '<!-- syncguard -->',
    `### syncguard ${asText(headline(verdict))}`,
    parts.join('\n'),
    rest > 0 && `${count(rest, 'more finding')} not shown.`,
    ...renderDiff(verdict),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}
