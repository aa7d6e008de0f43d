import { renderSpec, type Rendering } from '../../render/renderers.ts';
import type { PluginParameters } from './parameters.ts';
import type { Repository } from './repository.ts';
import type { SourceOptions } from './source-options.ts';

/** One source of an Application, as the sidecar is given it. */
export interface GivenSource {
  repository: Repository;
  parameters: PluginParameters;
  options: SourceOptions;
  env: NodeJS.ProcessEnv;
}

export function renderSource({ repository, options }: GivenSource): Promise<Rendering> {
  const { kustomizeFlags: flags, timeoutSeconds } = options;
  return renderSpec({ renderer: 'kustomize', folder: repository.folder, flags, timeoutSeconds });
}
