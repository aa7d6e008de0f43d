import { InvalidArgumentError, Option, type Command } from 'commander';
import { RENDER_TIMEOUT_SECONDS } from '../commands/options.ts';
import type { ExitStatus } from '../commands/output.ts';
import { CONFIG_FILE } from '../config/settings.ts';
import { FORMATS } from '../report/formats.ts';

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

export function seconds(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value) => {
    const amount = Number(value.replace(/s$/, ''));
    if (!(amount > 0 && amount <= 86_400)) throw new InvalidArgumentError('Expected a number of seconds, up to a day.');
    return amount;
  });
}

export function amount(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value) => {
    if (!/^[1-9]\d{0,2}$/.test(value)) throw new InvalidArgumentError('Expected a number from 1 to 999.');
    return Number(value);
  });
}

/** On loopback unless it is told otherwise. */
export function address(flags: string, description: string, port: number): Option {
  return new Option(flags, description).default({ host: '127.0.0.1', port }, `127.0.0.1:${port}`).argParser((value) => {
    const [, host, digits] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(value) ?? [];
    if (!host || Number(digits) > 65_535) throw new InvalidArgumentError('Expected host:port, such as 0.0.0.0:9090.');
    return { host, port: Number(digits) };
  });
}

export function addRuleOptions(command: Command): Command {
  return command
    .addOption(
      single('-n, --namespace <name>', "the namespace of objects that name none (default: the context's, or default)"),
    )
    .addOption(repeatable('--neighbors <file>', "other applications' manifests, which count for collisions"))
    .option('--keep-selectors', 'keep a deployed selector that the input changes, instead of refusing')
    .option('--all', 'give every workload a unique name label, colliding or not')
    .addOption(repeatable('--propagate <glob>', 'label and annotation keys to carry down to templates'))
    .addOption(repeatable('--node-cidr <cidr>', "the machines' network, where the manifests cannot know it"))
    .addOption(single('--grants <file>', 'deployed ReferenceGrants and Namespaces, for use with a lock'))
    .addOption(single('--config <file>', `the config file (default: ${CONFIG_FILE}, if there is one)`));
}

export function addClusterOptions(command: Command): Command {
  return command
    .addOption(single('--kubeconfig <file>', 'the kubeconfig (default: as kubectl, then the service account)'))
    .addOption(single('--context <name>', 'the context in it'))
    .addOption(seconds('--request-timeout <seconds>', 'for each request to the cluster (default: 30)'));
}

function addBaselineOptions(command: Command): Command {
  command
    .addOption(single('--baseline <file>', 'what is deployed now: earlier output, a kubectl dump or a lock'))
    .addOption(new Option('--first-install', 'nothing is deployed yet').conflicts('baseline'))
    .addOption(
      new Option('--live', 'read the baseline and the neighbours from the cluster').conflicts([
        'baseline',
        'firstInstall',
      ]),
    );
  return addClusterOptions(command)
    .option('--read-secrets', 'with --live, compare Secrets too')
    .option(
      '--server-dry-run',
      'with --live, ask the API server and its admission too. It needs the rights to write, and stores nothing',
    );
}

export function addPipelineOptions(command: Command): Command {
  return addReportOptions(addRuleOptions(addBaselineOptions(command)));
}

export function addReportOptions(command: Command): Command {
  return command
    .addOption(new Option('--format <name>', 'of the report').choices(Object.keys(FORMATS)).default('text'))
    .addOption(single('--report <file>', 'write the report to this file, and text to the terminal'));
}

export function addExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}

export function addChartOptions(command: Command): Command {
  return command
    .addOption(
      single(
        '--charts <folder>',
        'where charts are looked for, as NAME-VERSION.tgz, and downloaded to (default: ~/.cache/syncguard/charts)',
      ),
    )
    .option('--offline', 'download no chart and no remote base')
    .addOption(
      seconds('--render-timeout <seconds>', `for each run of Helm or kustomize (default: ${RENDER_TIMEOUT_SECONDS})`),
    );
}

export function addDiscoveryOptions(command: Command): Command {
  command
    .addOption(
      single('--app <name>', "one of the repository's applications, as name, Kind/name or namespace/Kind/name"),
    )
    .addOption(single('--cluster <name>', "one of the repository's clusters"))
    .addOption(repeatable('--build-flag <flag>', 'a flag for "kustomize build"'));
  return addChartOptions(command);
}

/** What `check` and `explain` read. */
export function addReviewOptions(command: Command): Command {
  const revision = single('--baseline-ref <revision>', 'take the same paths at a Git revision as deployed');
  addBaselineOptions(command)
    .addOption(revision.conflicts(['baseline', 'firstInstall', 'live']))
    .option('-r, --recursive', "find the repository's Flux and Argo CD applications, kustomizations and charts");
  return addRuleOptions(addDiscoveryOptions(command));
}

/** An action that loads its command only when it runs, so that no other pays for its libraries. */
export function run<Args extends unknown[]>(
  loadCommand: () => Promise<(...args: Args) => Promise<ExitStatus>>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    const status = await (await loadCommand())(...args);
    process.exitCode ??= status;
  };
}
