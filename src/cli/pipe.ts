import { existsSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { only } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { typeOf } from '../kubernetes/api-types.ts';
import type { Document } from '../manifests/documents.ts';
import { child } from '../manifests/value.ts';
import { parseSources, toInput, type Sources } from '../pipeline/input.ts';
import { runPipeline } from '../pipeline/run.ts';
import { addExamples, addPipelineOptions, type PipelineOptions } from './options.ts';
import { deliver } from './output.ts';
import { completeRequest, connectIfLive, loadSettings, readSources } from './request.ts';

/** Older kustomize cannot pass arguments to a function, so its input is what tells. */
function resourceListIn(sources: Sources): Document | undefined {
  const document = only(sources.flatMap(({ documents }) => documents).filter(({ value }) => value !== null));
  const [apiVersion, kind] = [child(document?.value, 'apiVersion'), child(document?.value, 'kind')];
  return typeof apiVersion === 'string' &&
    kind === 'ResourceList' &&
    typeOf(apiVersion, kind) === 'ResourceList.config.kubernetes.io'
    ? document
    : undefined;
}

async function pipe(files: string[], options: PipelineOptions, program: Command): Promise<void> {
  if (files.length === 0 && process.stdin.isTTY) program.help({ error: true });
  const [first = '-'] = files;
  if (/^[a-z]+$/.test(first) && !existsSync(first))
    throw new CannotRun(`${first}: cannot read it: no such file or command. "syncguard --help" lists the commands`);
  const folder = files.find((file) => statSync(file, { throwIfNoEntry: false })?.isDirectory());
  if (folder !== undefined)
    throw new CannotRun(
      `${folder}: cannot read it: it is a directory. Pipe in "kustomize build", or use "syncguard check"`,
    );
  const sources = parseSources(await readSources(files));
  const list = resourceListIn(sources);
  if (list) return (await import('./krm.ts')).runAsFunction(list, sources, options);
  const cluster = await connectIfLive(options);
  const settings = await loadSettings(options, cluster);
  await deliver(
    runPipeline(await completeRequest(toInput(sources, settings.namespace), settings, options, cluster)),
    options,
  );
}

export function definePipe(program: Command): void {
  addPipelineOptions(program).argument('[file...]', 'manifests (default: stdin)').action(pipe);
  addExamples(
    program,
    'kustomize build . | syncguard --first-install > first.yaml',
    'kustomize build . | syncguard --baseline syncguard.lock > out.yaml',
    'kustomize build . | syncguard --live | kubectl apply -f -',
    'syncguard --neighbors other-app.yaml --propagate team app.yaml',
  );
}
