import { requestFor } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import { CannotRun } from '../errors.ts';
import { withPendingReferences } from '../hosts/krm/references.ts';
import { printResourceList, readFunctionConfig } from '../hosts/krm/resource-list.ts';
import type { Document } from '../manifests/documents.ts';
import { judge } from '../pipeline/findings.ts';
import type { Rendering } from '../render/renderers.ts';
import type { PipelineOptions } from './options.ts';
import { deliver, type ExitStatus } from './output.ts';
import { applicationOf } from './setup.ts';

/** The pipe, when what comes in is a ResourceList. */
export async function runAsFunction(list: Document, rendering: Rendering, flags: PipelineOptions): Promise<ExitStatus> {
  const { options: configured, config } = readFunctionConfig(list);
  const options = { ...configured, ...flags };
  if (options.serverDryRun)
    throw new CannotRun('a function does not see what kustomize prints in the end. Pipe that to --server-dry-run');
  const request = await requestFor(await applicationOf(options, HOSTS.krm, config), rendering);
  const immutableFields = withPendingReferences(request.settings.immutableFields, request.objects);
  const result = judge({ ...request, settings: { ...request.settings, immutableFields } });
  return deliver(result, () => printResourceList(list, rendering.sources, result), options);
}
