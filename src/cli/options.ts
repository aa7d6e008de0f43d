import { InvalidArgumentError, Option, type Command } from 'commander';
import { FIRST_INSTALL, type Snapshot } from '../baseline/baseline.ts';
import { CONFIG_FILE, readConfig, readConfigIfPresent, toSettings, type Settings } from '../config/settings.ts';
import { CannotRun } from '../errors.ts';
import { readObjects } from '../kubernetes/objects.ts';
import { readSource } from '../manifests/sources.ts';
import { readInput, type Input } from '../pipeline/input.ts';
import type { Request } from '../pipeline/run.ts';

export interface PipelineOptions {
  namespace?: string;
  baseline?: string;
  firstInstall?: boolean;
  neighbors?: string[];
  keepSelectors?: boolean;
  all?: boolean;
  propagate?: string[];
  config?: string;
}

function nonEmpty(value: string): string {
  // An unset shell variable must not turn an option off.
  if (value === '') throw new InvalidArgumentError('It is empty.');
  return value;
}

export function single(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value, earlier) => {
    if (earlier !== undefined) throw new InvalidArgumentError('The option is given twice.');
    return nonEmpty(value);
  });
}

export function repeatable(flags: string, description: string): Option {
  return new Option(flags, `${description} (repeatable)`).argParser((value, earlier: string[] = []) => [
    ...earlier,
    nonEmpty(value),
  ]);
}

export function addPipelineOptions(command: Command): Command {
  return command
    .addOption(single('-n, --namespace <name>', 'the namespace of objects that name none (default: "default")'))
    .addOption(single('--baseline <file>', 'what is deployed now: earlier output, or a kubectl dump'))
    .addOption(new Option('--first-install', 'nothing is deployed yet').conflicts('baseline'))
    .addOption(repeatable('--neighbors <file>', "other applications' manifests, which count for collisions"))
    .option('--keep-selectors', 'keep a deployed selector that the input changes, instead of refusing')
    .option('--all', 'give every workload a unique name label, colliding or not')
    .addOption(repeatable('--propagate <glob>', 'label and annotation keys to carry down to templates'))
    .addOption(single('--config <file>', `the config file (default: ${CONFIG_FILE}, if there is one)`));
}

export function addExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}

export async function loadSettings({
  namespace = 'default',
  config,
  all,
  keepSelectors,
  propagate,
}: PipelineOptions): Promise<Settings> {
  const file = await (config === undefined ? readConfigIfPresent(CONFIG_FILE) : readConfig(config));
  return toSettings(namespace, file, { all, keepSelectors, propagate });
}

export async function loadInput(files: readonly string[], settings: Settings): Promise<Input> {
  if (files.length === 0 && process.stdin.isTTY) throw new CannotRun('no input. Pipe manifests in, or name a file');
  const sources = [];
  for (const file of files.length > 0 ? files : ['-']) sources.push(await readSource(file));
  return readInput(sources, settings.namespace);
}

async function loadBaseline(
  { baseline, firstInstall }: PipelineOptions,
  { namespace }: Settings,
): Promise<Snapshot | undefined> {
  if (baseline === undefined) return firstInstall ? FIRST_INSTALL : undefined;
  return { source: 'file', name: baseline, objects: readObjects(await readSource(baseline), namespace) };
}

export async function loadRequest(input: Input, settings: Settings, options: PipelineOptions): Promise<Request> {
  const neighbors = await Promise.all(
    (options.neighbors ?? []).map(async (file) => readObjects(await readSource(file), settings.namespace)),
  );
  return { input, settings, neighbors: neighbors.flat(), deployed: await loadBaseline(options, settings) };
}
