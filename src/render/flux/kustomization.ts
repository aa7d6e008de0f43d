import * as z from 'zod';
import { validate } from '../../config/validate.ts';
import { CannotRun } from '../../errors.ts';
import { objectsIn, type KubeObject } from '../../kubernetes/objects.ts';
import { readDocuments, type Source } from '../../manifests/documents.ts';
import { isMapping, valueAt } from '../../manifests/value.ts';

const text = z.string().optional();
const flag = z.boolean().optional();
const textMap = z.record(z.string(), z.string()).optional();
const named = { group: text, version: text, kind: text, name: text, namespace: text };
const target = z.object({ ...named, labelSelector: text, annotationSelector: text });
const variableName = z.string().regex(/^[A-Za-z_]\w*$/);

/** The fields that bear on what is applied. */
const specSchema = z.object({
  path: text,
  sourceRef: z.object({ kind: z.string(), name: z.string(), namespace: text }).optional(),
  targetNamespace: text,
  namePrefix: text,
  nameSuffix: text,
  patches: z.array(z.object({ patch: z.string(), target: target.optional() })).optional(),
  components: z.array(z.string()).optional(),
  ignoreMissingComponents: flag,
  images: z.array(z.object({ name: z.string(), newName: text, newTag: text, digest: text })).optional(),
  buildMetadata: z.array(z.string()).optional(),
  commonMetadata: z.object({ labels: textMap, annotations: textMap }).optional(),
  postBuild: z
    .object({
      substitute: z.record(variableName, z.string()).optional(),
      substituteFrom: z.array(z.unknown()).optional(),
      substituteStrategy: z.enum(['WithVariables', 'Always']).optional(),
    })
    .optional(),
  decryption: z.object({}).optional(),
  force: flag,
});

export type Spec = z.infer<typeof specSchema>;

export interface Kustomization {
  object: KubeObject;
  spec: Spec;
  /** Its source's `spec.ignore`, if the source is in the same file. */
  ignore?: string;
}

const TYPE = 'Kustomization.kustomize.toolkit.fluxcd.io';
const fullName = ({ namespace, name }: KubeObject): string => `${namespace}/${name}`;

function choose(file: string, objects: readonly KubeObject[], name?: string): KubeObject {
  const all = objects.filter(({ type }) => type === TYPE);
  if (all.length === 0) throw new CannotRun(`${file}: holds no Flux Kustomization (kustomize.toolkit.fluxcd.io)`);
  const [chosen, second] = all.filter((each) => name === undefined || [each.name, fullName(each)].includes(name));
  if (chosen && !second) return chosen;
  const fault = chosen ? 'holds several Kustomizations' : `holds no Kustomization named ${name}`;
  throw new CannotRun(`${file}: ${fault}. Pick one with --name: ${all.map(fullName).join(', ')}`);
}

export function readKustomization(source: Source, name?: string): Kustomization {
  // A kustomization.yaml has no name, and is the likeliest wrong file.
  const documents = readDocuments(source).filter(
    ({ value }) => !(isMapping(value) && value.kind === 'Kustomization' && value.metadata === undefined),
  );
  const objects = objectsIn(documents, 'flux-system');
  const object = choose(source.name, objects, name);
  const written = object.body.spec;
  if (isMapping(written) && (written.patchesStrategicMerge ?? written.patchesJson6902))
    throw new CannotRun(`${source.name}: patchesStrategicMerge and patchesJson6902 are not in Flux's v1. Use patches`);
  // The API server drops a field with nothing under it.
  const given = isMapping(written)
    ? Object.fromEntries(Object.entries(written).filter(([, value]) => value !== null))
    : written;
  const { spec } = validate(z.object({ spec: specSchema }), { spec: given }, object.origin);
  const { kind, name: sourceName, namespace = object.namespace } = spec.sourceRef ?? {};
  const repository = objects.find(
    (each) => each.kind === kind && each.name === sourceName && each.namespace === namespace,
  );
  const ignore = valueAt(repository?.body, ['spec', 'ignore']);
  return { object, spec, ignore: typeof ignore === 'string' ? ignore : undefined };
}
