import type { Command } from 'commander';
import { readInput } from '../pipeline/input.ts';
import { runPipeline } from '../pipeline/run.ts';
import { addExamples, addPipelineOptions, repeatable, single, type PipelineOptions } from './options.ts';
import { reportVerdict } from './output.ts';
import { completeRequest, connectIfLive, loadSettings } from './request.ts';

interface OverlayOptions extends PipelineOptions {
  output: string;
  check?: boolean;
  buildFlag?: string[];
}

const BASELINE_ADVICE =
  'Say what is deployed with --baseline syncguard.lock or --live, or that nothing is with --first-install.';

async function overlay(folder: string, options: OverlayOptions): Promise<void> {
  const [{ buildWrapped, plainOverlay }, { deliverFolder }] = await Promise.all([
    import('../hosts/overlay/plain.ts'),
    import('./generated-folder.ts'),
  ]);
  const wrapping = { folder, output: options.output, flags: options.buildFlag ?? [] };
  const cluster = await connectIfLive(options);
  const settings = await loadSettings(options, cluster);
  const input = readInput([await buildWrapped(wrapping)], settings.namespace);
  const request = await completeRequest(input, settings, options, cluster);
  const result = runPipeline({ ...request, baselineAdvice: BASELINE_ADVICE });
  if (result.refused) return reportVerdict(result, options);
  await deliverFolder(result, options.output, await plainOverlay(wrapping, result), options);
}

export function defineOverlay(program: Command): void {
  const command = program
    .command('overlay')
    .description('write the edits as a plain kustomize overlay, which needs no syncguard to build')
    .argument('<folder>', 'the kustomization to wrap')
    .addOption(single('--output <folder>', 'where the overlay goes, beside that folder').makeOptionMandatory())
    .option('--check', 'write nothing, and exit 1 if the overlay is out of date')
    .addOption(repeatable('--build-flag <flag>', 'a flag for kustomize build, such as --enable-helm'));
  addPipelineOptions(command).action(overlay);
  addExamples(
    command,
    'syncguard overlay apps/shop --output apps/shop-guarded --live',
    'syncguard overlay apps/shop --output apps/shop-guarded --baseline syncguard.lock --check',
  );
}
