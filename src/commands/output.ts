import { writeWhole } from '../files.ts';
import type { Result } from '../pipeline/findings.ts';
import { formatReport } from '../report/formats.ts';
import { hanging } from '../report/layout.ts';
import { verdictOf, type Verdict } from '../report/verdict.ts';
import type { Terminal } from '../report/writer.ts';
import type { ReportOptions } from './options.ts';

export const EXIT = { passed: 0, refused: 1, cannotRun: 2 } as const;

export type ExitStatus = (typeof EXIT)[keyof typeof EXIT];

export function hasColor(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && stream.hasColors();
}

/** A pipe or a log gets whole sentences, which can be searched, unless COLUMNS asks otherwise. */
export function terminalOf(stream: NodeJS.WriteStream): Terminal {
  return { color: hasColor(stream), columns: Number(process.env.COLUMNS) || stream.columns || undefined };
}

export function tell(message: string): void {
  process.stderr.write(`${hanging('syncguard: ', message, terminalOf(process.stderr).columns).join('\n')}\n`);
}

export function printAndPass(text: string): ExitStatus {
  process.stdout.write(text);
  return EXIT.passed;
}

/** Findings on `stream`, in the chosen format unless that goes to a file. */
export async function printVerdict(
  verdict: Verdict,
  { format = 'text', report }: ReportOptions,
  stream: NodeJS.WriteStream,
): Promise<void> {
  if (report !== undefined) await writeWhole(report, await formatReport(format, verdict));
  stream.write(await formatReport(report === undefined ? format : 'text', verdict, terminalOf(stream)));
}

export async function reportResult(result: Result, options: ReportOptions = {}): Promise<ExitStatus> {
  await printVerdict(verdictOf([result]), options, process.stderr);
  return result.refused ? EXIT.refused : EXIT.passed;
}

/** Manifests are made only on a pass, and before the report, which must not say that a failed run passed. */
export async function deliver(result: Result, print: () => string, options: ReportOptions = {}): Promise<ExitStatus> {
  const manifests = result.refused ? '' : print();
  const status = await reportResult(result, options);
  process.stdout.write(manifests);
  return status;
}
