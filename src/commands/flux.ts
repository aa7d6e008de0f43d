import { load } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import { CannotRun } from '../errors.ts';
import { fluxArtifact } from '../hosts/flux/artifact.ts';
import { fluxOverlay } from '../hosts/flux/overlay.ts';
import { withStaleness } from '../lock/entries.ts';
import { printManifests } from '../manifests/print.ts';
import { readSource } from '../manifests/sources.ts';
import { judge } from '../pipeline/findings.ts';
import { forceOf, readKustomization } from '../render/flux/kustomization.ts';
import type { PipelineOptions } from './options.ts';
import { deliver, printAndPass, tell, type ExitStatus } from './output.ts';
import { deliverFolder } from './overlay.ts';
import { applicationOf } from './setup.ts';

interface FluxOptions extends PipelineOptions {
  source: string;
  name?: string;
  output?: string;
  overlay?: string;
  check?: boolean;
  buildOnly?: boolean;
  strict: boolean;
}

export async function flux(file: string, options: FluxOptions): Promise<ExitStatus> {
  const { source, strict, output, overlay, check } = options;
  if (check && overlay === undefined) throw new CannotRun('--check goes with --overlay');
  const kustomization = readKustomization(await readSource(file), options.name);
  const application = await applicationOf(options, { ...HOSTS.flux, forcedBy: forceOf(kustomization.spec) });
  const { namespace } = application.settings;
  const spec = { renderer: 'flux', ...kustomization, source, strict, namespace } as const;
  const { rendering, request } = await load({ ...application, spec });
  if (options.buildOnly) return printAndPass(printManifests(rendering.sources));
  const result = withStaleness(judge(request));
  const folder = output ?? overlay;
  if (result.refused || folder === undefined)
    return deliver(result, () => printManifests(rendering.sources, result.objects), options);
  const { files, advice } = await (output === undefined ? fluxOverlay : fluxArtifact)(rendering, result, folder);
  const status = await deliverFolder(result, folder, files, options);
  if (advice !== undefined) tell(advice);
  return status;
}
