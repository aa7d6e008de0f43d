import * as z from 'zod';
import { configSchema, type Config } from '../config/schema.ts';
import { CONFIG_FILE, toSettings } from '../config/settings.ts';
import { parseConfig } from '../config/validate.ts';
import { globs } from '../globs.ts';
import {
  checkSelectorPolicy,
  grantsFile,
  operatorsRules,
  readOperatorFiles,
  underOperator,
} from '../hosts/operator.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { folderOfSpec } from '../render/flux/build.ts';
import type { Spec } from '../render/flux/kustomization.ts';
import { digest, inFolder, type Tree } from '../render/tree.ts';
import type { Settings } from '../rules/context.ts';

const chosen = z.array(z.string().min(1)).default([]);

export const fluxSchema = z.strictObject({
  audit: chosen.describe('Globs of namespace/name: Kustomizations in audit mode, whatever else is set.'),
  enforce: chosen.describe('Globs of namespace/name: Kustomizations not in audit mode, whatever "mode" says.'),
  grantsFile,
  controllerArgs: z
    .array(z.string())
    .optional()
    .describe("kustomize-controller's flags, where its Deployment is not in syncguard's namespace."),
});

export const controllerConfigSchema = configSchema
  .extend({ flux: fluxSchema.optional() })
  .meta({ title: "syncguard.yaml of Flux's post-build hook" });

export interface ControllerConfig {
  config: Config;
  options: z.infer<typeof fluxSchema>;
  /** What the grants file holds. */
  trusted: KubeObject[];
  /** Equal while the files are. */
  version: string;
}

export async function readControllerConfig(path: string | undefined): Promise<ControllerConfig> {
  const { source, grants, ...read } = await readOperatorFiles(path, 'flux', fluxSchema);
  return { ...read, version: digest(source.text + grants?.text) };
}

/** The operator's config over the repository's, which is in the Kustomization's folder or else at the top. */
export function settingsOf(
  { config, options, trusted }: ControllerConfig,
  { namespace, name }: KubeObject,
  spec: Spec,
  source: Tree,
): Settings {
  const mode = (['audit', 'enforce'] as const).find((each) => globs(options[each])(`${namespace}/${name}`));
  const operator = { ...config, mode: mode ?? config.mode };
  const path = [inFolder(folderOfSpec(spec), CONFIG_FILE), CONFIG_FILE].find((each) => source.files.has(each));
  const file = source.files.get(path ?? '');
  const layers = underOperator(operator, file ? parseConfig(file.source(path)) : {});
  const settings = {
    ...toSettings(spec.targetNamespace || 'default', ...layers),
    ...operatorsRules(operator),
    trusted,
  };
  checkSelectorPolicy(settings, 'flux', options.grantsFile);
  return settings;
}
