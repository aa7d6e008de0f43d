import * as z from 'zod';
import { CannotRun } from '../../errors.ts';
import { DECLARATIONS } from '../../kubernetes/declarations.ts';
import { nameOf, objectsIn, type KubeObject } from '../../kubernetes/objects.ts';
import { readDocuments, type Source } from '../../manifests/documents.ts';
import { isMapping, valueAt } from '../../manifests/value.ts';
import { flag, specOf, text, textMap } from '../spec.ts';
import { guardedSourceOf } from './opt-in.ts';

const named = { group: text, version: text, kind: text, name: text, namespace: text };
const target = z.object({ ...named, labelSelector: text, annotationSelector: text });
const variableName = z.string().regex(/^[A-Za-z_]\w*$/);

export const sourceReference = z.object({ kind: z.string(), name: z.string(), namespace: text });
export const dataReference = z.object({ kind: z.enum(['ConfigMap', 'Secret']), name: z.string(), optional: flag });
export const patches = z.array(z.object({ patch: z.string(), target: target.optional() })).optional();
export const images = z.array(z.object({ name: z.string(), newName: text, newTag: text, digest: text })).optional();
export const commonMetadata = z.object({ labels: textMap, annotations: textMap }).optional();

/** The fields that bear on what is applied. */
const specSchema = z.object({
  path: text,
  sourceRef: sourceReference.optional(),
  targetNamespace: text,
  namePrefix: text,
  nameSuffix: text,
  patches,
  components: z.array(z.string()).optional(),
  ignoreMissingComponents: flag,
  images,
  buildMetadata: z.array(z.string()).optional(),
  commonMetadata,
  postBuild: z
    .object({
      substitute: z.record(variableName, z.string()).optional(),
      substituteFrom: z.array(dataReference).optional(),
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
  /** Its source, and that one's `spec.ignore`, if it is in the same file. */
  repository?: KubeObject;
  ignore?: string;
}

const fullName = ({ namespace, name }: KubeObject): string => `${namespace}/${name}`;

function choose(file: string, objects: readonly KubeObject[], name?: string): KubeObject {
  const all = objects.filter(({ type }) => type === DECLARATIONS.kustomization);
  if (all.length === 0) throw new CannotRun(`${file}: holds no Flux Kustomization (kustomize.toolkit.fluxcd.io)`);
  const [chosen, second] = all.filter((each) => name === undefined || [each.name, fullName(each)].includes(name));
  if (chosen && !second) return chosen;
  const fault = chosen ? 'holds several Kustomizations' : `holds no Kustomization named ${name}`;
  throw new CannotRun(`${file}: ${fault}. Pick one with --name: ${all.map(fullName).join(', ')}`);
}

/** Behind syncguard's controller, its `sourceRef` is the real source. */
export function kustomizationSpec(object: KubeObject): Spec {
  if (['patchesStrategicMerge', 'patchesJson6902'].some((key) => valueAt(object.body, ['spec', key])))
    throw new CannotRun(
      `${nameOf(object)}: patchesStrategicMerge and patchesJson6902 are not in Flux's v1. Use patches`,
    );
  const spec = specOf(object, specSchema);
  return { ...spec, sourceRef: guardedSourceOf(object) ?? spec.sourceRef };
}

export function readKustomization(source: Source, name?: string): Kustomization {
  // A kustomization.yaml has no name, and is the likeliest wrong file.
  const documents = readDocuments(source).filter(
    ({ value }) => !(isMapping(value) && value.kind === 'Kustomization' && value.metadata === undefined),
  );
  const objects = objectsIn(documents, 'flux-system');
  const object = choose(source.name, objects, name);
  const spec = kustomizationSpec(object);
  const { kind, name: sourceName, namespace = object.namespace } = spec.sourceRef ?? {};
  const repository = objects.find(
    (each) => each.kind === kind && each.name === sourceName && each.namespace === namespace,
  );
  const ignore = valueAt(repository?.body, ['spec', 'ignore']);
  return { object, spec, repository, ignore: typeof ignore === 'string' ? ignore : undefined };
}

export function forceOf({ force }: Spec): string | undefined {
  return force ? "the Flux Kustomization's spec.force" : undefined;
}
