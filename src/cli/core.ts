import { InvalidArgumentError, Option, type Command } from 'commander';
import { LOCK_FILE } from '../apps/baselines.ts';
import { MIGRATE_TIMEOUT_SECONDS } from '../commands/options.ts';
import { CONFIG_FILE } from '../config/settings.ts';
import { SEVERITIES } from '../pipeline/findings.ts';
import { RULE_IDS } from '../rules/catalogue.ts';
import {
  addClusterOptions,
  addDiscoveryOptions,
  addExamples,
  addPipelineOptions,
  addReportOptions,
  addReviewOptions,
  addRuleOptions,
  repeatable,
  run,
  seconds,
  single,
} from './options.ts';

function definePipe(program: Command): void {
  program.hook('preAction', (_, command) => {
    if (command === program && program.args.length === 0 && process.stdin.isTTY) program.help({ error: true });
  });
  addPipelineOptions(program)
    .argument('[file...]', 'manifests (default: stdin)')
    .action(run(async () => (await import('../commands/pipe.ts')).pipe));
  addExamples(
    program,
    'kustomize build . | syncguard --first-install > first.yaml',
    'kustomize build . | syncguard --baseline syncguard.lock > out.yaml',
    'kustomize build . | syncguard --live | kubectl apply -f -',
    'syncguard --neighbors other-app.yaml --propagate team app.yaml',
  );
}

function parseThreshold(value: string, earlier: string[] = []): string[] {
  const words = value.split(',');
  if (words.some((word) => ![...SEVERITIES, ...RULE_IDS].some((known) => known === word)))
    throw new InvalidArgumentError(`Expected ${SEVERITIES.join(', ')} or a rule id.`);
  return [...earlier, ...words];
}

function failOn(): Option {
  return new Option(
    '--fail-on <threshold>',
    'fail on this severity and graver ones too (warning, fixed, note), or on a rule id (repeatable)',
  ).argParser(parseThreshold);
}

function defineScan(program: Command): void {
  const command = program
    .command('scan')
    .description("list a cluster's Services, budgets and policies that reach the wrong pods now. It only reads")
    .addOption(single('-n, --namespace <name>', 'just this namespace (default: all that can be read)'))
    .addOption(new Option('-A, --all-namespaces', 'the default, for those who type it').conflicts('namespace'))
    .addOption(failOn())
    .addOption(single('--config <file>', `the config file (default: ${CONFIG_FILE}, if there is one)`));
  addReportOptions(addClusterOptions(command)).action(run(async () => (await import('../commands/scan.ts')).scan));
  addExamples(
    command,
    'syncguard scan',
    'syncguard scan --context prod -n shop',
    'syncguard scan --fail-on warning --format json --report scan.json',
  );
}

function defineCheck(program: Command): void {
  const command = program
    .command('check')
    .description('the same verdict for CI: a report on stdout, and no manifests')
    .argument('[path...]', 'files, and folders that are each an application (default: stdin)')
    .addOption(failOn());
  addReportOptions(addReviewOptions(command)).action(run(async () => (await import('../commands/check.ts')).check));
  addExamples(
    command,
    'syncguard check --recursive --baseline-ref origin/main',
    'syncguard check apps/* --baseline-ref origin/main --format github',
    'syncguard check apps/shop --fail-on unfinished-fix',
    'helm template shop ./chart | syncguard check --format sarif --report syncguard.sarif',
  );
}

function defineExplain(program: Command): void {
  const command = program
    .command('explain')
    .description("show which pods each selector reaches and where each metadata key ends up, or print a rule's page")
    .argument('[path-or-rule...]', 'files and folders (default: stdin), or one rule id')
    .addOption(new Option('--format <name>', 'text is the tree').choices(['tree', 'text', 'mermaid']).default('tree'))
    .addOption(repeatable('--only <Kind/name>', 'just this object, and the selectors that reach it'));
  addReviewOptions(command).action(run(async () => (await import('../commands/explain.ts')).explain));
  addExamples(
    command,
    'kustomize build . | syncguard explain',
    'syncguard explain apps/shop --format mermaid',
    'syncguard explain --app HelmRelease/shop --cluster clusters/prod',
    'syncguard explain wide-selector',
  );
}

function defineLock(program: Command): void {
  const command = program
    .command('lock')
    .description(`write or check ${LOCK_FILE}, the baseline kept in Git`)
    .argument('[file...]', 'manifests (default: stdin), or with --app the repository');
  addDiscoveryOptions(addPipelineOptions(command))
    .addOption(single('--lock <file>', `the lock to write or check (default: ${LOCK_FILE})`))
    .addOption(
      new Option('--deployed', 'for a first lock: the input is deployed as it is').conflicts([
        'baseline',
        'firstInstall',
        'live',
      ]),
    )
    .addOption(repeatable('--accept <Kind/name>', "let this object's locked immutable fields change"))
    .addOption(
      repeatable('--rolled-out <Kind/name>', "state that this workload's rollout is complete").conflicts('live'),
    )
    .addOption(
      repeatable('--new <Kind/name>', 'state that this object, which the lock lacks, is not deployed yet').conflicts([
        'live',
        'deployed',
        'firstInstall',
        'baseline',
      ]),
    )
    .addOption(
      new Option('--check', 'write nothing, and exit 1 if the lock is stale').conflicts([
        'new',
        'accept',
        'rolledOut',
        'deployed',
        'firstInstall',
        'baseline',
      ]),
    )
    .addOption(single('--base <file>', "with --check: the base branch's lock, to catch an edited lock"))
    .action(run(async () => (await import('../commands/lock.ts')).lock));
  addExamples(
    command,
    'kustomize build . | syncguard lock --live',
    'syncguard lock --app Application/shop --live',
    'kustomize build . | syncguard lock --first-install',
    'kustomize build . | syncguard lock --rolled-out Deployment/web',
    'kustomize build . | syncguard lock --check --base <(git show origin/main:./syncguard.lock)',
  );
}

function defineMigrate(program: Command): void {
  const command = program
    .command('migrate')
    .description('change deployed selectors without downtime. It prints a plan, and writes only with --apply')
    .argument('[file...]', 'manifests (default: stdin)')
    .option('--apply', 'carry the plan out, or finish one that has begun')
    .addOption(repeatable('--only <Kind/name>', 'migrate just this workload'))
    .addOption(seconds('--timeout <seconds>', `for each wait, such as a rollout (default: ${MIGRATE_TIMEOUT_SECONDS})`))
    .option('--allow-downtime', 'go on where the plan says that it is not safe')
    .option('--suspended', 'state that an Argo CD or Flux which cannot be seen from here is suspended')
    .option('--revert', 'finish a stalled migration with the pod spec that it started from')
    .addOption(single('--lock <file>', `the lock to bring up to date (default: ${LOCK_FILE}, if there is one)`));
  addRuleOptions(addClusterOptions(command)).action(run(async () => (await import('../commands/migrate.ts')).migrate));
  addExamples(
    command,
    'kustomize build . | syncguard migrate',
    'kustomize build . | syncguard migrate --apply --context prod --only Deployment/web',
  );
}

export function defineCoreCommands(program: Command): void {
  for (const define of [definePipe, defineScan, defineCheck, defineExplain, defineLock, defineMigrate]) define(program);
}
