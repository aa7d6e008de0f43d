import { createHash } from 'node:crypto';
import * as z from 'zod';
import { HOSTS } from '../../apps/hosts.ts';
import { withoutSchemas } from '../../charts/chart.ts';
import type { Chart } from '../../charts/dependencies.ts';
import { CannotRun } from '../../errors.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { hasPlaceholder } from '../../manifests/placeholders.ts';
import { renderJson } from '../../manifests/render.ts';
import { leavesOf, type Mapping } from '../../manifests/value.ts';
import { commonMetadata, dataReference, images, patches, sourceReference } from '../../render/flux/kustomization.ts';
import { parseMapping } from '../../render/kustomization-file.ts';
import { flag, mapping, specOf, text } from '../../render/spec.ts';
import { TreeFile } from '../../render/tree.ts';
import type { Settings } from '../../rules/context.ts';
import { finding, type Finding } from '../../rules/rule.ts';
import type { Declarer, Plan, Scope } from '../plan.ts';
import { dataOf } from './data.ts';
import { editorOf, remoteClusterOf } from './kustomization.ts';
import { chartOf, chartSchema, referredChart, type SourceReference } from './sources.ts';
import { openVariablesOf } from './variables.ts';

const MAX_NAME_LENGTH = 53;
const HASH_LENGTH = 12;

const valuesReference = dataReference.extend({ valuesKey: text, targetPath: text, literal: flag });
const olderPatches = {
  patchesStrategicMerge: z.array(mapping).default([]),
  patchesJson6902: z.array(mapping).default([]),
};
const action = z.object({ disableSchemaValidation: flag, disableHooks: flag }).optional();
const releaseSchema = z.object({
  chart: z.object({ spec: chartSchema }).optional(),
  chartRef: sourceReference.optional(),
  releaseName: text,
  targetNamespace: text,
  values: mapping.default({}),
  valuesFrom: z.array(valuesReference).default([]),
  postRenderers: z
    .array(z.object({ kustomize: z.object({ patches, images, ...olderPatches }).optional() }))
    .default([]),
  postRenderStrategy: text,
  commonMetadata,
  install: action,
  upgrade: action,
});

export type ReleaseSpec = z.infer<typeof releaseSchema>;

interface ReleaseScope extends Pick<Scope, 'find' | 'secrets'> {
  /** Where `find` looks, for messages. */
  place: string;
  /** What the chart is told of its cluster. */
  chartFlags: readonly string[];
}

export function releaseSpecOf(declaration: KubeObject): ReleaseSpec {
  const spec = specOf(declaration, releaseSchema);
  if (!spec.chart && !spec.chartRef) throw new CannotRun('it has neither spec.chart nor spec.chartRef');
  return spec;
}

function releaseNameOf({ name }: KubeObject, { releaseName, targetNamespace }: ReleaseSpec): string {
  const whole = releaseName || (targetNamespace ? `${targetNamespace}-${name}` : name);
  if (whole.length <= MAX_NAME_LENGTH) return whole;
  const hash = createHash('sha256').update(whole).digest('hex').slice(0, HASH_LENGTH);
  return `${whole.slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1)}-${hash}`;
}

function setFlag(path: string, value: string, isLiteral = false): string {
  if (isLiteral) return `--set-string=${path}=${value.replace(/[\\,[\]{}]/g, '\\$&')}`;
  const isQuoted = /^(["']).*\1$/s.test(value);
  return isQuoted ? `--set-string=${path}=${value.replace(/^["']+|["']+$/g, '')}` : `--set=${path}=${value}`;
}

interface Values {
  texts: string[];
  flags: string[];
  secrets: string[];
  gaps: string[];
  /** The placeholders that stand for values which the repository lacks. */
  unknown: string[];
  remarks: Finding[];
}

function valuesOf({ namespace }: KubeObject, spec: ReleaseSpec, scope: ReleaseScope): Values {
  const values: Values = { texts: [], flags: [], secrets: [], gaps: [], unknown: [], remarks: [] };
  for (const reference of spec.valuesFrom) {
    const { kind, name, valuesKey: key = 'values.yaml', targetPath, optional, literal } = reference;
    const object = scope.find(kind, namespace, name);
    const data = object && dataOf(object);
    const text = data?.get(key);
    const what = nameOf(reference);
    if (data && !data.has(key)) {
      if (!optional) throw new CannotRun(`valuesFrom names the key ${key}, which ${what} does not have`);
    } else if (text !== undefined) {
      const parsed = targetPath ? undefined : parseMapping({ name: `${key} of ${what}`, text });
      if (targetPath) values.flags.push(setFlag(targetPath, text, literal));
      else values.texts.push(text);
      if (kind === 'Secret') values.secrets.push(...leavesOf(parsed ?? text).map(([, leaf]) => leaf));
    } else if (optional && !object) {
      const message = `It was rendered without the optional ${what}, which is not in ${scope.place}.`;
      values.remarks.push(finding('not-compared', 'note', {}, message));
    } else if (targetPath) {
      const variable = key.replace(/^(?=\d)|\W/g, '_');
      values.unknown.push(variable);
      values.flags.push(setFlag(targetPath, `\${${variable}}`, true));
    } else
      values.gaps.push(`it lacks the values of ${what}, which is ${object ? 'encrypted' : `not in ${scope.place}`}`);
  }
  values.texts.push(renderJson(spec.values));
  return values;
}

function postRenderersOf({ postRenderers }: ReleaseSpec): Mapping[] {
  return postRenderers.flatMap(({ kustomize }) => {
    if (!kustomize) return [];
    const older = [
      ...kustomize.patchesStrategicMerge.map((patch) => ({ patch: renderJson(patch) })),
      ...kustomize.patchesJson6902.map(({ target, patch }) => ({ target, patch: renderJson(patch) })),
    ];
    return { patches: [...(kustomize.patches ?? []), ...older], images: kustomize.images };
  });
}

/** From the folder of its Kustomization's lock. */
export const releaseLockOf = ({ namespace, name }: KubeObject): string => `releases/${namespace}.${name}.lock`;

/** How helm-controller renders this chart for the release. `unknown` are placeholders in its values. */
export function planRelease(
  declaration: KubeObject,
  spec: ReleaseSpec,
  chart: Chart,
  scope: ReleaseScope,
): Omit<Plan, 'host'> & Pick<Values, 'unknown'> {
  const { install, upgrade } = spec;
  const { texts, flags, secrets, gaps, unknown, remarks } = valuesOf(declaration, spec, scope);
  const isOpen = gaps.length > 0 || [...texts, ...flags].some(hasPlaceholder);
  const skipsSchema = isOpen || install?.disableSchemaValidation || upgrade?.disableSchemaValidation;
  const hookFlags = install?.disableHooks && upgrade?.disableHooks ? ['--no-hooks'] : [];
  const namespace = spec.targetNamespace || declaration.namespace;
  const rendering = {
    chart: skipsSchema ? withoutSchemas(chart.files) : chart.files,
    release: releaseNameOf(declaration, spec),
    namespace,
    values: texts.map((each) => TreeFile.of(each)),
    flags: [...flags, ...hookFlags, ...scope.chartFlags],
    postRenderers: postRenderersOf(spec),
    postRendersHooks: spec.postRenderStrategy !== 'nohooks',
    isInstalledByHelm: true,
    hasSecrets:
      [...secrets, ...scope.secrets.filter((secret) => texts.some((each) => each.includes(secret)))].length > 0,
  };
  return {
    specs: [{ renderer: 'chart', ...rendering }],
    namespace,
    commonMetadata: spec.commonMetadata,
    applier: { appliedBy: 'helm' },
    charts: [chart],
    lacksValues: isOpen,
    ...{ secrets, gaps, remarks, unknown },
  };
}

/** Of a release's objects. Unless the config says otherwise, an owner that is not known only warns. */
export function releaseSettings(settings: Settings, { namespace }: Plan): Settings {
  return { ...settings, namespace, severities: { 'unknown-owner': 'warning', ...settings.severities } };
}

export const helmRelease: Declarer = {
  destination: remoteClusterOf,
  async plan(declaration, scope) {
    const spec = releaseSpecOf(declaration);
    const chart = spec.chart
      ? await chartOf(spec.chart.spec, declaration, scope)
      : await referredChart(spec.chartRef as SourceReference, declaration, scope);
    const { unknown, ...plan } = planRelease(declaration, spec, chart, {
      find: (...id) => scope.find(...id),
      secrets: scope.secrets,
      chartFlags: scope.repository.chartFlags,
      place: 'the repository',
    });
    const openVariables = openVariablesOf(undefined, scope)?.concat(unknown);
    const laterEditor = remoteClusterOf(declaration) ? undefined : editorOf(scope.ancestors[0]);
    const host = { ...HOSTS.unguarded, mayMissHooks: true, openVariables, laterEditor };
    return { ...plan, host, folder: scope.folder, lock: releaseLockOf(declaration) };
  },
};
