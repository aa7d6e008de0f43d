import { CommanderError } from 'commander';
import { createProgram } from './cli/program.ts';
import { EXIT, tell } from './commands/output.ts';
import { CannotRun, describeError } from './errors.ts';

function fail(error: unknown): void {
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.passed : EXIT.cannotRun;
  if (!(error instanceof CommanderError)) tell(describeError(error));
}

export async function main(args: readonly string[]): Promise<void> {
  // A reader that has seen enough, such as head, closes the pipe. That is no error.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') fail(new CannotRun(`cannot write the output: ${error.message}`));
  });
  process.stderr.on('error', () => {});

  // A run is left to end by itself, so that a slow reader gets all of the output.
  await createProgram()
    .parseAsync(args, { from: 'user' })
    .catch((error: unknown) => {
      fail(error);
      // After a failure, requests that are stalled or waiting for a retry must not keep it alive.
      process.stdout.write('', () => process.stderr.write('', () => process.exit()));
    });
}
