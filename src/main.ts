import { basename } from 'node:path';
import { CommanderError } from 'commander';
import { COMPLETE } from './cli/completion.ts';
import { createProgram } from './cli/program.ts';
import { EXIT, tell } from './commands/output.ts';
import { CannotRun, describeError } from './errors.ts';

function fail(error: unknown): void {
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.passed : EXIT.cannotRun;
  if (!(error instanceof CommanderError)) tell(describeError(error));
}

/** kubectl finds a plugin, and its completion, by the names of links to this program. */
const AS_PLUGIN: Readonly<Record<string, readonly string[]>> = {
  'kubectl-syncguard': [],
  'kubectl_complete-syncguard': [COMPLETE],
};

export async function main([calledAs = '', ...args]: readonly string[]): Promise<void> {
  const first = AS_PLUGIN[basename(calledAs)];
  // A newer Node warns of what libraries do, which no user can mend, and stderr may hold a JSON report.
  process.noDeprecation = true;
  // A reader that has seen enough, such as head, closes the pipe. That is no error.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') fail(new CannotRun(`cannot write the output: ${error.message}`));
  });
  process.stderr.on('error', () => {});

  // A run is left to end by itself, so that a slow reader gets all of the output.
  await createProgram(first ? 'kubectl syncguard' : 'syncguard')
    .parseAsync([...(first ?? []), ...args], { from: 'user' })
    .catch((error: unknown) => {
      fail(error);
      // After a failure, requests that are stalled or waiting for a retry must not keep it alive.
      process.stdout.write('', () => process.stderr.write('', () => process.exit()));
    });
}
