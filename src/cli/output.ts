import type { Result } from '../pipeline/run.ts';
import { formatText } from '../report/text.ts';

export const EXIT = { passed: 0, refused: 1, cannotRun: 2 } as const;

export function hasColor(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && stream.hasColors();
}

/** Findings on stderr, and the manifests on stdout only on a pass. */
export function deliver(result: Result): void {
  process.stderr.write(formatText(result, hasColor(process.stderr)));
  if (result.refused) process.exitCode = EXIT.refused;
  else process.stdout.write(result.output);
}
