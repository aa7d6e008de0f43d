import { load } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import { CannotRun, describeError } from '../errors.ts';
import { writeWhole } from '../files.ts';
import { HELM_REPORT_FILE, isHelmPlugin, showPastHelm } from '../hosts/helm.ts';
import { printManifests } from '../manifests/print.ts';
import { judge } from '../pipeline/findings.ts';
import { plain } from '../report/plain.ts';
import { formatText } from '../report/text.ts';
import { verdictOf } from '../report/verdict.ts';
import type { PipelineOptions } from './options.ts';
import { deliver, type ExitStatus } from './output.ts';
import { applicationOf, specOfFiles } from './setup.ts';

async function relay(text: string, hasFailed: boolean, { report }: PipelineOptions): Promise<void> {
  if (!isHelmPlugin()) return;
  showPastHelm(text);
  if (hasFailed && report === undefined) await writeWhole(HELM_REPORT_FILE, text);
}

export async function postRender(options: PipelineOptions): Promise<ExitStatus> {
  try {
    // Looking in the wrong namespace would find nothing deployed, and rewrite what is.
    if (options.live && options.namespace === undefined)
      throw new CannotRun("Helm does not tell a post-renderer the release's namespace, so --live needs --namespace");
    const { rendering, request } = await load({ ...(await applicationOf(options, HOSTS.helm)), spec: specOfFiles([]) });
    const result = judge(request);
    const status = await deliver(result, () => printManifests(rendering.sources, result.objects), options);
    await relay(formatText(verdictOf([result])), result.refused, options);
    return status;
  } catch (error) {
    await relay(`syncguard: ${plain(describeError(error))}\n`, true, options);
    throw error;
  }
}
