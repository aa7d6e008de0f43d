import colors from 'picocolors';
import type { Severity } from '../rules/rule.ts';
import { sentences, type FieldChange } from '../rules/told.ts';
import type { Group, Member } from './causes.ts';
import { diffOf, linesOf, MIN_COLUMNS, wrapped } from './layout.ts';
import { locate } from './model.ts';
import { plain } from './plain.ts';
import type { ReportedFinding } from './schema.ts';
import { inSection, othersOf, type Section } from './sections.ts';
import { describePlace, describeSubject } from './subjects.ts';

const COLORS = { error: 'red', warning: 'yellow', fixed: 'green', note: 'cyan' } as const satisfies Record<
  Severity,
  string
>;

/** What the stream that a report goes to can show. */
export interface Terminal {
  color?: boolean;
  /** Absent where lines are not to be wrapped. */
  columns?: number;
}

/** A longer one gets a line of its own. */
const MAX_HANGING_LABEL = 5;

const whereOf = (finding: ReportedFinding): string => sentences(describePlace(finding), describeSubject(finding));

/** Lays findings out at one depth. Every line is made plain by itself, since a CI log acts on how a line starts. */
export class Writer {
  private readonly paint;
  private readonly width: number;

  constructor(
    private readonly terminal: Terminal,
    private readonly indent = '',
  ) {
    this.paint = colors.createColors(terminal.color ?? false);
    this.width = Math.max(terminal.columns ?? Infinity, MIN_COLUMNS) - indent.length;
  }

  group({ shared, members, counted }: Group, section: Section): string[] {
    const [first] = members as [Member];
    if (!shared) return [...this.member(first, section), ...this.text(counted)];
    const inner = new Writer(this.terminal, '  ');
    return [
      ...this.heading(first.folded.entry.severity, `${shared.subject}, with one cause`),
      ...this.text(shared.problem),
      ...this.text(shared.cost, 'Cost:'),
      ...members.flatMap((each) => inner.member(each, section)),
      ...this.text(counted),
    ];
  }

  section({ heading }: Section): string[] {
    return heading ? [this.paint.bold(`== ${plain(heading)}`)] : [];
  }

  lastLine(text: string): string[] {
    return wrapped(plain(text).split(' '), this.width).map(plain);
  }

  private member({ folded, told, remedyLabel }: Member, section: Section): string[] {
    // A group's heading has the namespace.
    const shortened = (each: ReportedFinding): ReportedFinding =>
      this.indent && each.object ? { ...each, object: { ...each.object, namespace: undefined } } : each;
    const finding = shortened(inSection(locate(folded.entry), section));
    const { lead, others } = othersOf(folded);
    const { severity, rule, remedy, patch } = finding;
    const diff = this.diff(told.changes ?? []);
    const change = diff.length > 0 ? diff : this.text(told.inWords);
    const isEdit = severity === 'fixed' || folded.entry.isProposal;
    return [
      ...this.heading(severity, sentences(whereOf(finding), `[${rule}]`)),
      ...this.text(told.problem),
      ...(isEdit ? [] : change),
      ...this.text(told.cost, 'Cost:'),
      ...this.text(told.outcome),
      ...(isEdit ? change : []),
      ...(remedyLabel ? this.text(told.todo?.lead ?? remedy, remedyLabel) : []),
      ...(remedyLabel && told.todo ? [`${this.indent}      ${plain(told.todo.command)}`] : []),
      ...(patch?.split('\n').map((line) => `${this.indent}    ${plain(line)}`) ?? []),
      ...(others.length > 0 ? [`${this.indent}  ${this.paint.bold(lead)}`] : []),
      ...others.flatMap((each) =>
        wrapped(plain(whereOf(shortened(each))).split(' '), this.width - 6).map(
          (line, index) => `${this.indent}    ${index > 0 ? '  ' : ''}${plain(line)}`,
        ),
      ),
    ];
  }

  private heading(severity: Severity, text: string): string[] {
    const [first, ...rest] = wrapped(plain(text).split(' '), this.width - severity.length - 1).map(plain);
    const mark = this.paint[COLORS[severity]](this.paint.bold(severity));
    return [`${mark} ${first}`, ...rest.map((line) => `${' '.repeat(severity.length)} ${line}`)].map(
      (line) => this.indent + line,
    );
  }

  private text(text = '', label = ''): string[] {
    if (text === '') return [];
    const margin = `${this.indent}  `;
    const below = (hang: string): string[] =>
      linesOf(plain(text), this.width - 2 - hang.length).map((line) => margin + hang + plain(line));
    if (label === '') return below('');
    const start = margin + this.paint.bold(label);
    if (label.length > MAX_HANGING_LABEL) return [start, ...below('  ')];
    const [first = '', ...rest] = below(' '.repeat(label.length + 1));
    return [`${start} ${first.trimStart()}`, ...rest];
  }

  private diff(changes: readonly FieldChange[]): string[] {
    const { green, red, dim } = this.paint;
    const paints: Record<string, typeof dim> = { '+': green, '-': red };
    return diffOf(changes, this.width - 4).map(
      (line) => `${this.indent}  ${(paints[line.charAt(0)] ?? dim)(plain(line))}`,
    );
  }
}
