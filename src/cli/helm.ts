import type { Command } from 'commander';
import { CannotRun, messageOf } from '../errors.ts';
import { HELM_REPORT_FILE, isHelmPlugin, showPastHelm } from '../hosts/helm.ts';
import { runPipeline } from '../pipeline/run.ts';
import { plain } from '../report/plain.ts';
import { formatText } from '../report/text.ts';
import { addExamples, addPipelineOptions, type PipelineOptions } from './options.ts';
import { deliver } from './output.ts';
import { loadRequest } from './request.ts';

const BASELINE_ADVICE =
  'Pass --live with --namespace, --baseline=FILE or --first-install, each in a --post-renderer-args.';

async function relay(text: string, hasFailed: boolean, { report }: PipelineOptions): Promise<void> {
  if (!isHelmPlugin()) return;
  showPastHelm(text);
  if (hasFailed && report === undefined) await (await import('../files.ts')).writeWhole(HELM_REPORT_FILE, text);
}

async function postRender(options: PipelineOptions): Promise<void> {
  try {
    // Looking in the wrong namespace would find nothing deployed, and rewrite what is.
    if (options.live && options.namespace === undefined)
      throw new CannotRun("Helm does not tell a post-renderer the release's namespace, so --live needs --namespace");
    const result = runPipeline({ ...(await loadRequest([], options)), baselineAdvice: BASELINE_ADVICE });
    await relay(formatText(result), result.refused, options);
    await deliver(result, options);
  } catch (error) {
    await relay(`syncguard: ${plain(messageOf(error))}\n`, true, options);
    throw error;
  }
}

export function defineHelm(program: Command): void {
  const command = program
    .command('helm')
    .description('a post-renderer for Helm 3, and the command of the plugin for Helm 4');
  if (isHelmPlugin()) command.configureOutput({ writeErr: showPastHelm });
  addPipelineOptions(command).action(postRender);
  addExamples(
    command,
    'Helm 3: helm upgrade shop ./chart -n shop --post-renderer syncguard --post-renderer-args helm --post-renderer-args --live --post-renderer-args --namespace=shop',
    'Helm 4: helm upgrade shop ./chart -n shop --post-renderer syncguard --post-renderer-args --live --post-renderer-args --namespace=shop',
  );
}
