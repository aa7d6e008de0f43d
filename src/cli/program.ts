import { Command } from 'commander';
import { version } from '../../package.json';
import { CannotRun } from '../errors.ts';
import { plainLines } from '../report/plain.ts';
import { defineCompletion } from './completion.ts';
import { defineCoreCommands } from './core.ts';
import { defineHostCommands } from './hosts.ts';

/** They would be the pipe's, and a command that ran without its baseline would pass. */
function rejectEarlyOptions(program: Command, command: Command): void {
  const early = program.options.find((option) => program.getOptionValueSource(option.attributeName()) === 'cli');
  if (early)
    throw new CannotRun(`${early.long} must come after the command: syncguard ${command.name()} ${early.long} …`);
}

export function createProgram(name: string): Command {
  const program = new Command(name)
    .description(
      'Gives colliding workloads selectors of their own, carries metadata down to templates, and refuses a sync that would change an immutable field. ' +
        'Manifests go to stdout and findings to stderr.\n\nExit status: 0 passed, 1 refused, 2 could not run.',
    )
    .version(version)
    .helpCommand(true)
    .enablePositionalOptions()
    .configureOutput({
      outputError: (text, write) => write(`syncguard: ${plainLines(text.replace(/^error: /, ''))}`),
    })
    .hook('preSubcommand', rejectEarlyOptions)
    .exitOverride();
  defineCoreCommands(program);
  defineHostCommands(program);
  defineCompletion(program);
  return program;
}
