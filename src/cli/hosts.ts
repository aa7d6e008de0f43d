import { Option, type Command } from 'commander';
import { isHelmPlugin, showPastHelm } from '../hosts/helm/plugin.ts';
import {
  addChartOptions,
  addClusterOptions,
  addExamples,
  address,
  amount,
  seconds,
  addPipelineOptions,
  repeatable,
  run,
  single,
} from './options.ts';

function defineArgocd(program: Command): void {
  const command = program
    .command('argocd')
    .summary("the generate command of Argo CD's plugin sidecar")
    .description(
      "Builds the working directory with kustomize, and guards it against its syncguard.lock. The namespace and parameters come from Argo CD's environment.",
    )
    .action(run(async () => (await import('../commands/argocd.ts')).generate));
  addExamples(command, 'cd apps/shop && ARGOCD_APP_NAMESPACE=shop ARGOCD_APP_SOURCE_PATH=apps/shop syncguard argocd');
  const job = command
    .command('gate')
    .description("the PreSync Job's command: check the plugin's output against this cluster")
    .argument('<folder>', "where the Job's ConfigMaps are mounted");
  addExamples(
    addClusterOptions(job).action(run(async () => (await import('../commands/argocd.ts')).liveGate)),
    'syncguard argocd gate /gate',
  );
}

function defineFlux(program: Command): void {
  const command = program
    .command('flux')
    .description('build a Flux Kustomization as its controller would, and print it or make it ready for Flux')
    .argument('<kustomization>', 'a file that holds the Flux Kustomization')
    .addOption(single('--source <folder>', 'the top of its source, where spec.path starts').makeOptionMandatory())
    .addOption(single('--name <[namespace/]name>', 'which Kustomization, if the file holds several'))
    .addOption(single('--output <folder>', 'write a folder for "flux push artifact"').conflicts('overlay'))
    .addOption(single('--overlay <folder>', 'write a kustomize overlay to commit, for spec.path to point at'))
    .option('--check', 'with --overlay: write nothing, and exit 1 if it is out of date')
    .addOption(
      new Option('--build-only', 'print the build unchecked and unedited, for "syncguard lock" or "check"').conflicts([
        'output',
        'overlay',
        'baseline',
        'firstInstall',
        'live',
      ]),
    )
    .option('--no-strict', 'take a variable that is not set for empty, as kustomize-controller before 1.9 does');
  addChartOptions(addPipelineOptions(command)).action(run(async () => (await import('../commands/flux.ts')).flux));
  addExamples(
    command,
    'syncguard flux clusters/prod/shop.yaml --source . --live',
    'syncguard flux clusters/prod/shop.yaml --source . --build-only | syncguard lock --live',
    'syncguard flux clusters/prod/shop.yaml --source . --baseline syncguard.lock --output artifact',
    'syncguard flux clusters/prod/shop.yaml --source . --baseline syncguard.lock --overlay apps/shop-guarded --check',
  );
}

function defineController(program: Command): void {
  const command = program
    .command('controller')
    .description("run in a cluster as Flux's post-build hook, between each source and the Kustomizations that opt in")
    .addOption(single('--storage <folder>', 'where it keeps artifacts, charts and builds').makeOptionMandatory())
    .addOption(
      single('-n, --namespace <name>', "Flux's namespace, which holds its lease (default: the pod's or the context's)"),
    )
    .addOption(single('--config <file>', "the operator's config, which is read again when it changes"))
    .addOption(address('--listen <host:port>', 'where it serves artifacts', 9090))
    .addOption(single('--url <url>', 'how Flux reaches that (default: the same address)'))
    .addOption(address('--status-listen <host:port>', 'where it serves /healthz, /readyz and /metrics', 8080))
    .addOption(amount('--concurrency <count>', 'how many Kustomizations it reviews at once').default(4))
    .addOption(
      seconds('--build-timeout <seconds>', "for one Kustomization's runs of kustomize and Helm together").default(120),
    )
    .addOption(
      seconds(
        '--interval <seconds>',
        'between reviews of a Kustomization while nothing that it watches changes',
      ).default(600),
    );
  addClusterOptions(command).action(run(async () => (await import('../commands/controller.ts')).controller));
  addExamples(command, 'syncguard controller --storage /tmp/syncguard -n flux-system --context staging');
  program
    .command('launcher', { hidden: true })
    .action(async () => (await import('../controller/launcher.ts')).serveLaunches());
}

function defineOverlay(program: Command): void {
  const command = program
    .command('overlay')
    .description('write the edits as a plain kustomize overlay, which needs no syncguard to build')
    .argument('<folder>', 'the kustomization to wrap')
    .addOption(single('--output <folder>', 'where the overlay goes, beside that folder').makeOptionMandatory())
    .option('--check', 'write nothing, and exit 1 if the overlay is out of date')
    .addOption(repeatable('--build-flag <flag>', 'a flag for kustomize build, such as --enable-helm'));
  addPipelineOptions(command).action(run(async () => (await import('../commands/overlay.ts')).overlay));
  addExamples(
    command,
    'syncguard overlay apps/shop --output apps/shop-guarded --live',
    'syncguard overlay apps/shop --output apps/shop-guarded --baseline syncguard.lock --check',
  );
}

function defineHelm(program: Command): void {
  const command = program
    .command('helm')
    .description('a post-renderer for Helm 3, and the command of the plugin for Helm 4');
  if (isHelmPlugin()) command.configureOutput({ writeErr: showPastHelm });
  addPipelineOptions(command).action(run(async () => (await import('../commands/helm.ts')).postRender));
  addExamples(
    command,
    'Helm 3: helm upgrade shop ./chart -n shop --post-renderer syncguard --post-renderer-args=helm --post-renderer-args=--live',
    'Helm 4: helm upgrade shop ./chart -n shop --post-renderer syncguard --post-renderer-args=--live',
  );
}

export function defineHostCommands(program: Command): void {
  for (const define of [defineArgocd, defineFlux, defineController, defineOverlay, defineHelm]) define(program);
}
