import { withPendingReferences } from '../hosts/krm-references.ts';
import { isLocalConfig, KRM_BASELINE_ADVICE, printResourceList, readFunctionConfig } from '../hosts/krm.ts';
import type { Document } from '../manifests/documents.ts';
import { toInput, type Sources } from '../pipeline/input.ts';
import { runPipeline } from '../pipeline/run.ts';
import type { PipelineOptions } from './options.ts';
import { deliver } from './output.ts';
import { completeRequest, connectIfLive, loadSettings } from './request.ts';

/** The pipe, when what comes in is a ResourceList. */
export async function runAsFunction(list: Document, sources: Sources, flags: PipelineOptions): Promise<void> {
  const { options: configured, config } = readFunctionConfig(list);
  const options = { ...configured, ...flags };
  const cluster = await connectIfLive(options);
  const settings = await loadSettings(options, cluster, config);
  const all = toInput(sources, settings.namespace);
  const input = { ...all, objects: all.objects.filter((object) => !isLocalConfig(object)) };
  settings.immutableFields = withPendingReferences(settings.immutableFields, input.objects);
  const result = runPipeline({
    ...(await completeRequest(input, settings, options, cluster)),
    baselineAdvice: KRM_BASELINE_ADVICE,
  });
  await deliver(result.refused ? result : { ...result, output: printResourceList(list, result) }, options);
}
