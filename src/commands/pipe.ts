import { existsSync } from 'node:fs';
import { requestFor } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import { withServerCheck } from '../apps/server-check.ts';
import { only } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { isFolder } from '../files.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import type { Document, ParsedSource } from '../manifests/documents.ts';
import { printManifests } from '../manifests/print.ts';
import { child } from '../manifests/value.ts';
import { judge } from '../pipeline/findings.ts';
import { renderSpec } from '../render/renderers.ts';
import type { PipelineOptions } from './options.ts';
import { deliver, type ExitStatus } from './output.ts';
import { applicationOf, specOfFiles } from './setup.ts';

/** Older kustomize cannot pass arguments to a function, so its input is what tells. */
function resourceListIn(sources: readonly ParsedSource[]): Document | undefined {
  const document = only(sources.flatMap(({ documents }) => documents).filter(({ value }) => value !== null));
  const [apiVersion, kind] = [child(document?.value, 'apiVersion'), child(document?.value, 'kind')];
  const isKrm = typeof apiVersion === 'string' && groupOf(apiVersion) === 'config.kubernetes.io';
  return isKrm && kind === 'ResourceList' ? document : undefined;
}

export async function pipe(files: string[], options: PipelineOptions): Promise<ExitStatus> {
  const [first = '-'] = files;
  if (/^[a-z]+$/.test(first) && !existsSync(first))
    throw new CannotRun(`${first}: cannot read it: no such file or command. "syncguard --help" lists the commands`);
  const folder = files.find(isFolder);
  if (folder !== undefined)
    throw new CannotRun(
      `${folder}: cannot read it: it is a directory. Pipe in "kustomize build", or use "syncguard check"`,
    );
  const rendering = await renderSpec(specOfFiles(files));
  const list = resourceListIn(rendering.sources);
  if (list) return (await import('./krm.ts')).runAsFunction(list, rendering, options);
  const application = await applicationOf(options, HOSTS.pipe);
  const result = await withServerCheck(judge(await requestFor(application, rendering)), application.askServer);
  return deliver(result, () => printManifests(rendering.sources, result.objects), options);
}
