import type { Result } from '../pipeline/run.ts';
import { formatReport } from '../report/formats.ts';
import { plain } from '../report/plain.ts';
import type { ReportOptions } from './options.ts';

export const EXIT = { passed: 0, refused: 1, cannotRun: 2 } as const;

export function hasColor(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && stream.hasColors();
}

export function tell(message: string): void {
  process.stderr.write(`syncguard: ${plain(message)}\n`);
}

/** Findings on `stream`, in the chosen format unless that goes to a file, and the exit status. */
export async function reportVerdict(
  result: Result,
  { format = 'text', report }: ReportOptions = {},
  stream: NodeJS.WriteStream = process.stderr,
): Promise<void> {
  if (report !== undefined) await (await import('../files.ts')).writeWhole(report, await formatReport(format, result));
  stream.write(await formatReport(report === undefined ? format : 'text', result, hasColor(stream)));
  if (result.refused) process.exitCode = EXIT.refused;
}

/** The manifests go to stdout only on a pass. */
export async function deliver(result: Result, options: ReportOptions): Promise<void> {
  await reportVerdict(result, options);
  if (!result.refused) process.stdout.write(result.output);
}
