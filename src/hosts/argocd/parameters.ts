import * as z from 'zod';
import type { Config } from '../../config/schema.ts';
import { validate } from '../../config/validate.ts';
import { CannotRun } from '../../errors.ts';
import { readSections, TOOLS, type PluginSections } from '../../render/argocd/sections.ts';

const flag = z.enum(['true', 'false']).transform((text) => text === 'true');

/** All that a committer may choose. plugin.yaml announces the same names. */
export const parametersSchema = z.strictObject({
  lock: z.string().optional(),
  firstInstall: flag.optional(),
  keepSelectors: flag.optional(),
  all: flag.optional(),
  propagate: z
    .union([z.array(z.string().min(1)), z.string().transform((text) => text.split(/[\s,]+/).filter(Boolean))])
    .optional(),
  helm: z.string().optional(),
  kustomize: z.string().optional(),
  directory: z.string().optional(),
  chart: z.string().optional(),
  allowEmpty: flag.optional(),
  cluster: z.string().optional(),
});

const [string, array] = [z.string().nullish(), z.array(z.string()).nullish()];
const listSchema = z.array(z.object({ name: z.string(), string, array, map: z.unknown().optional() })).nullable();

export interface PluginParameters {
  lock?: string;
  firstInstall?: boolean;
  /** A render with no objects is no error. */
  allowEmpty?: boolean;
  /** The destination's name. */
  cluster?: string;
  /** What the Application would say of rendering, if it had no plugin. */
  source: PluginSections;
  config: Config;
}

/** From the JSON, since the PARAM_ variables lose case and punctuation. */
export function readParameters(json: string | undefined): PluginParameters {
  const origin = { document: 'plugin parameters', path: [] };
  let parsed: unknown;
  try {
    parsed = JSON.parse(json || 'null');
  } catch {
    throw new CannotRun('ARGOCD_APP_PARAMETERS is not JSON');
  }
  // The UI sends a field that was cleared as an empty string.
  const entries = (validate(listSchema, parsed, origin) ?? []).map(({ name, string, array, map }) => [
    name,
    (string || array) ?? map ?? undefined,
  ]);
  const repeated = [...TOOLS, 'chart'].find((section) => entries.filter(([name]) => name === section).length > 1);
  if (repeated) throw new CannotRun(`plugin parameters: ${repeated} is given twice. Put its settings into one`);
  const given = validate(parametersSchema, Object.fromEntries(entries), origin);
  const { lock, firstInstall, allowEmpty, cluster, helm, kustomize, directory, chart, ...config } = given;
  return {
    lock,
    firstInstall,
    allowEmpty,
    cluster,
    source: readSections({ helm, kustomize, directory, chart }),
    config,
  };
}
