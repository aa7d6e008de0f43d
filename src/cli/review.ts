import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { CONFIG_FILE } from '../config/settings.ts';
import type { Result } from '../pipeline/run.ts';
import { addBaselineOptions, addRuleOptions, repeatable, single, type PipelineOptions } from './options.ts';
import { completeRequest, connectIfLive, inputPaths, loadSettings } from './request.ts';

export interface ReviewOptions extends PipelineOptions {
  baselineRef?: string;
  buildFlag?: string[];
}

/** What `check` and `explain` read. */
export function addReviewOptions(command: Command): Command {
  addBaselineOptions(command)
    .addOption(
      single('--baseline-ref <revision>', 'take the same paths at a Git revision as deployed').conflicts([
        'baseline',
        'firstInstall',
        'live',
      ]),
    )
    .addOption(repeatable('--build-flag <flag>', 'a flag for "kustomize build"'));
  return addRuleOptions(command);
}

export async function runReview(paths: readonly string[], options: ReviewOptions): Promise<Result> {
  const { review } = await import('../hosts/review/index.ts');
  const cluster = await connectIfLive(options);
  // As under Argo CD, an application's own config is the one in its folder.
  const own =
    paths.length === 1 ? paths.map((path) => join(path, CONFIG_FILE)).find((file) => existsSync(file)) : undefined;
  const settings = await loadSettings({ ...options, config: options.config ?? own }, cluster);
  return review({
    paths: inputPaths(paths),
    flags: options.buildFlag ?? [],
    revision: options.baselineRef,
    settings,
    complete: (input) => completeRequest(input, settings, options, cluster),
  });
}
