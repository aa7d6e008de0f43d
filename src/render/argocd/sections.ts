// The sections of an Application's source that say how it is rendered, with every field of Argo CD's own types.
import * as z from 'zod';
import { validate } from '../../config/validate.ts';
import { CannotRun } from '../../errors.ts';
import { soleDocument } from '../../manifests/documents.ts';
import { isMapping, leavesOf, type Value } from '../../manifests/value.ts';
import { flag, mapping, text, textMap } from '../spec.ts';

export const TOOLS = ['helm', 'kustomize', 'directory'] as const;
export type Tool = (typeof TOOLS)[number];

const texts = z.array(z.string()).optional();
const capabilities = { kubeVersion: text, apiVersions: texts };

/** The API server drops an Application's unknown fields. Nothing checks a parameter's text, so there they are refused. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the types are read from the schemas
export function sectionShapes(object: <Shape extends z.ZodRawShape>(shape: Shape) => z.ZodObject<Shape>) {
  const target = object({
    ...{ group: text, version: text, kind: text, name: text, namespace: text },
    ...{ labelSelector: text, annotationSelector: text },
  });
  const options = z.record(z.string(), z.boolean()).optional();
  return {
    helm: object({
      releaseName: text,
      namespace: text,
      valueFiles: texts,
      ignoreMissingValueFiles: flag,
      values: text,
      valuesObject: mapping.nullish(),
      parameters: z.array(object({ name: z.string(), value: text, forceString: flag })).optional(),
      fileParameters: z.array(object({ name: z.string(), path: z.string() })).optional(),
      skipCrds: flag,
      skipTests: flag,
      skipSchemaValidation: flag,
      version: text,
      passCredentials: flag,
      ...capabilities,
    }),
    kustomize: object({
      namePrefix: text,
      nameSuffix: text,
      namespace: text,
      images: texts,
      replicas: z.array(object({ name: z.string(), count: z.union([z.string(), z.number()]) })).optional(),
      commonLabels: textMap,
      forceCommonLabels: flag,
      labelWithoutSelector: flag,
      labelIncludeTemplates: flag,
      commonAnnotations: textMap,
      forceCommonAnnotations: flag,
      commonAnnotationsEnvsubst: flag,
      patches: z.array(object({ path: text, patch: text, target: target.optional(), options })).optional(),
      components: texts,
      ignoreMissingComponents: flag,
      version: text,
      ...capabilities,
    }),
    directory: object({
      recurse: flag,
      include: text,
      exclude: text,
      disableExtensionFilter: flag,
      jsonnet: mapping.nullish(),
    }),
  };
}

const PARAMETERS = {
  ...sectionShapes(z.strictObject),
  chart: z.strictObject({
    repoURL: z.string().min(1),
    chart: text,
    targetRevision: z.string('expected a version in quotes').min(1),
  }),
};

export type PluginSections = { [Name in keyof typeof PARAMETERS]?: z.infer<(typeof PARAMETERS)[Name]> };
export type Sections = Pick<PluginSections, Tool>;

/** Argo CD drops a section that sets nothing. */
export const isSet = (section: unknown): boolean =>
  leavesOf(section as Value).some(([path, leaf]) => path.length > 1 || (leaf !== '' && leaf !== 'false'));

/** The fields that the plugin cannot honour. */
const REFUSED: readonly [field: string, isAsked: (sections: Sections) => unknown, reason: string][] = [
  [
    'helm.version',
    ({ helm }) => !['', 'v3', 'v4'].includes(helm?.version ?? ''),
    'only v3 and v4 are taken, and both mean the Helm on PATH',
  ],
  [
    'helm.passCredentials',
    ({ helm }) => helm?.passCredentials,
    "credentials are the operator's, who can set pass_credentials_all in Helm's repositories.yaml. Remove it",
  ],
  ['kustomize.version', ({ kustomize }) => kustomize?.version, 'the plugin runs only the kustomize on PATH. Remove it'],
  ['directory.jsonnet', ({ directory }) => isSet(directory?.jsonnet), 'the plugin does not evaluate Jsonnet'],
];

function readSection(name: keyof PluginSections, text: string): unknown {
  const document = soleDocument({ name: `the ${name} parameter`, text });
  if (!document) return undefined;
  const { value, file, repeatedKeyLine } = document;
  if (repeatedKeyLine) throw new CannotRun(`${file}:${repeatedKeyLine}: this key is set twice`);
  // A key with nothing under it is dropped from an Application too.
  const isKept = ([key, item]: [string, unknown]): boolean => item !== null || !(key in PARAMETERS[name].shape);
  const section = isMapping(value) ? Object.fromEntries(Object.entries(value).filter(isKept)) : value;
  return validate(PARAMETERS[name], section, { document, path: [] });
}

/** From the plugin's parameters, each of which holds one section as YAML. */
export function readSections(texts: Partial<Record<keyof PluginSections, string>>): PluginSections {
  const sections: PluginSections = Object.fromEntries(
    Object.entries(texts).map(([name, text = '']) => [name, readSection(name as keyof PluginSections, text)]),
  );
  const refused = REFUSED.find(([, isAsked]) => isAsked(sections));
  if (refused) throw new CannotRun(`plugin parameters: ${refused[0]}: ${refused[2]}`);
  return sections;
}
