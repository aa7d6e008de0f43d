import { load } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import { withServerCheck } from '../apps/server-check.ts';
import { describeError } from '../errors.ts';
import { writeWhole } from '../files.ts';
import { HELM_REPORT_FILE, isHelmPlugin, showPastHelm } from '../hosts/helm/plugin.ts';
import { withoutReplacedHooks } from '../hosts/helm/hooks.ts';
import { printManifests } from '../manifests/print.ts';
import { judge } from '../pipeline/findings.ts';
import { plain } from '../report/plain.ts';
import { formatText } from '../report/text.ts';
import { verdictOf } from '../report/verdict.ts';
import type { PipelineOptions } from './options.ts';
import { deliver, type ExitStatus } from './output.ts';
import { applicationOf, specOfFiles } from './setup.ts';

/** A chart may render nothing, but Helm takes blank output for a post-renderer that failed. */
const NO_MANIFESTS = '# The chart renders no objects.\n';

async function relay(text: string, hasFailed: boolean, { report }: PipelineOptions): Promise<void> {
  if (!isHelmPlugin()) return;
  showPastHelm(text);
  if (hasFailed && report === undefined) await writeWhole(HELM_REPORT_FILE, text);
}

export async function postRender(options: PipelineOptions): Promise<ExitStatus> {
  try {
    const live = options.live ? await (await import('../hosts/helm/destination.ts')).followHelm(options) : undefined;
    const warning = live?.warning === undefined ? '' : `syncguard: ${plain(live.warning)}\n`;
    process.stderr.write(warning);
    const namespace = live?.namespace ?? options.namespace;
    const host = { ...HOSTS.helm, helm: live?.run };
    const application = await applicationOf({ ...options, namespace }, host, undefined, live?.cluster);
    const { rendering, request } = await load({ ...application, spec: specOfFiles([]), mayBeEmpty: true });
    const result = await withServerCheck(judge(withoutReplacedHooks(request)), application.askServer);
    const print = (): string => {
      const manifests = printManifests(rendering.sources, result.objects);
      return manifests.trim() === '' ? NO_MANIFESTS : manifests;
    };
    const status = await deliver(result, print, options);
    await relay(warning + formatText(verdictOf([result])), result.refused, options);
    return status;
  } catch (error) {
    await relay(`syncguard: ${plain(describeError(error))}\n`, true, options);
    throw error;
  }
}
