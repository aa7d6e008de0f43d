import type { Command } from 'commander';
import { runPipeline } from '../pipeline/run.ts';
import { addExamples, addPipelineOptions, type PipelineOptions } from './options.ts';
import { deliver } from './output.ts';
import { loadRequest } from './request.ts';

export function definePipe(program: Command): void {
  addPipelineOptions(program)
    .argument('[file...]', 'manifests (default: stdin)')
    .action(async (files: string[], options: PipelineOptions) => {
      if (files.length === 0 && process.stdin.isTTY) program.help({ error: true });

      deliver(runPipeline(await loadRequest(files, options)));
    });
  addExamples(
    program,
    'kustomize build . | syncguard --first-install > first.yaml',
    'kustomize build . | syncguard --baseline syncguard.lock > out.yaml',
    'kustomize build . | syncguard --live | kubectl apply -f -',
    'syncguard --neighbors other-app.yaml --propagate team app.yaml',
  );
}
