import { Option, type Command } from 'commander';
import { CannotRun } from '../errors.ts';
import { readSource } from '../manifests/sources.ts';
import { printDocuments } from '../pipeline/apply.ts';
import { runPipeline } from '../pipeline/run.ts';
import { addExamples, addPipelineOptions, single, type PipelineOptions } from './options.ts';
import { deliver, tell } from './output.ts';
import { completeRequest, connectIfLive, loadSettings } from './request.ts';

interface FluxOptions extends PipelineOptions {
  source: string;
  name?: string;
  output?: string;
  overlay?: string;
  check?: boolean;
  buildOnly?: boolean;
  strict: boolean;
}

const BASELINE_ADVICE =
  'Pass --baseline syncguard.lock, --live or --first-install. "syncguard flux … --build-only | syncguard lock --live" writes the lock.';

async function flux(file: string, options: FluxOptions): Promise<void> {
  const { source, strict, output, overlay, check } = options;
  if (check && overlay === undefined) throw new CannotRun('--check goes with --overlay');
  const [{ readKustomization }, { loadApplication }, { inScratch }, { deliverFolder }] = await Promise.all([
    import('../hosts/flux/kustomization.ts'),
    import('../hosts/flux/application.ts'),
    import('../hosts/overlay/folder.ts'),
    import('./generated-folder.ts'),
  ]);
  const kustomization = readKustomization(await readSource(file), options.name);
  const cluster = await connectIfLive(options);
  const settings = await loadSettings(options, cluster);
  if (kustomization.spec.force) settings.forcedBy = "the Flux Kustomization's spec.force";

  await inScratch(async (scratch) => {
    const application = await loadApplication(kustomization, {
      source,
      scratch,
      strict,
      namespace: settings.namespace,
    });
    if (options.buildOnly) return void process.stdout.write(printDocuments(application.input, new Map()));
    const request = await completeRequest(application.input, settings, options, cluster);
    const result = runPipeline({ ...request, baselineAdvice: BASELINE_ADVICE });
    const folder = output ?? overlay;
    if (result.refused || folder === undefined) return deliver(result, options);
    const generate =
      output === undefined
        ? (await import('../hosts/flux/overlay.ts')).fluxOverlay
        : (await import('../hosts/flux/artifact.ts')).fluxArtifact;
    const { files, advice } = await generate(application, result, folder);
    await deliverFolder(result, folder, files, options);
    if (advice !== undefined) tell(advice);
  });
}

export function defineFlux(program: Command): void {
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
  addPipelineOptions(command).action(flux);
  addExamples(
    command,
    'syncguard flux clusters/prod/shop.yaml --source . --live',
    'syncguard flux clusters/prod/shop.yaml --source . --build-only | syncguard lock --live',
    'syncguard flux clusters/prod/shop.yaml --source . --baseline syncguard.lock --output artifact',
    'syncguard flux clusters/prod/shop.yaml --source . --baseline syncguard.lock --overlay apps/shop-guarded --check',
  );
}
