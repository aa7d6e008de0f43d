import type { Command } from 'commander';
import { runPipeline } from '../pipeline/run.ts';
import {
  addExamples,
  addPipelineOptions,
  loadInput,
  loadRequest,
  loadSettings,
  type PipelineOptions,
} from './options.ts';
import { deliver } from './output.ts';

export function definePipe(program: Command): void {
  addPipelineOptions(program)
    .argument('[file...]', 'manifests (default: stdin)')
    .action(async (files: string[], options: PipelineOptions) => {
      if (files.length === 0 && process.stdin.isTTY) program.help({ error: true });
      const settings = await loadSettings(options);
      deliver(runPipeline(await loadRequest(await loadInput(files, settings), settings, options)));
    });
  addExamples(
    program,
    'kustomize build . | syncguard --first-install > first.yaml',
    'kustomize build . | syncguard --baseline first.yaml > second.yaml',
    'syncguard --neighbors other-app.yaml --propagate team app.yaml',
  );
}
