import * as z from 'zod';
import { configSchema, type Config } from '../config/schema.ts';
import { CONFIG_FILE, toSettings, type Declared } from '../config/settings.ts';
import { parseConfig } from '../config/validate.ts';
import { globs } from '../globs.ts';
import {
  checkSelectorPolicy,
  grantsFile,
  operatorsRules,
  parseOperatorConfig,
  readOperatorFiles,
  underOperator,
  type OperatorsView,
} from '../hosts/operator.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Source } from '../manifests/documents.ts';
import { folderOfSpec } from '../render/flux/build.ts';
import type { Spec } from '../render/flux/kustomization.ts';
import { digest, inFolder, type Tree } from '../render/tree.ts';
import type { Settings } from '../rules/context.ts';

const chosen = z.array(z.string().min(1)).default([]);

const fluxSchema = z.strictObject({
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

function modeChosenFor(namespace: string, name: string, options: ControllerConfig['options']): Config['mode'] {
  return (['audit', 'enforce'] as const).find((each) => globs(options[each])(`${namespace}/${name}`));
}

export function parseForRepository(source: Source): OperatorsView {
  const { config, options } = parseOperatorConfig(source, 'flux', fluxSchema);
  const modeOf = ({ object: { type, namespace, name } }: Declared): Config['mode'] =>
    type === DECLARATIONS.kustomization ? modeChosenFor(namespace, name, options) : undefined;
  return { config, modeOf: options.audit.length + options.enforce.length > 0 ? modeOf : undefined };
}

/** The operator's config over the repository's, which is in the Kustomization's folder or else at the top. */
export function settingsOf(
  { config, options, trusted }: ControllerConfig,
  { namespace, name }: KubeObject,
  spec: Spec,
  source: Tree,
): Settings {
  const operator = { ...config, mode: modeChosenFor(namespace, name, options) ?? config.mode };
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
