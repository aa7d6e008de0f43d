import type { Result } from '../pipeline/run.ts';
import { plain } from '../report/plain.ts';
import { formatText } from '../report/text.ts';

export const EXIT = { passed: 0, refused: 1, cannotRun: 2 } as const;

export function hasColor(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && stream.hasColors();
}

export function tell(message: string): void {
  process.stderr.write(`syncguard: ${plain(message)}\n`);
}

/** Findings on stderr, and the exit status. */
export function reportVerdict(result: Result): void {
  process.stderr.write(formatText(result, hasColor(process.stderr)));
  if (result.refused) process.exitCode = EXIT.refused;
}

/** The manifests go to stdout only on a pass. */
export function deliver(result: Result): void {
  reportVerdict(result);
  if (!result.refused) process.stdout.write(result.output);
}
