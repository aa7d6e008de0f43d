import { join, posix } from 'node:path';
import { CannotRun } from '../../errors.ts';
import type { Files } from '../../files.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { printManifests } from '../../manifests/print.ts';
import { renderDocuments } from '../../manifests/render.ts';
import { isMapping, type Mapping, type Value } from '../../manifests/value.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import { folderOfSpec } from '../../render/flux/build.ts';
import { buildInput, type FluxRendering } from '../../render/flux/index.ts';
import type { Spec } from '../../render/flux/kustomization.ts';
import { withMarker } from '../../render/marker.ts';
import { Tree } from '../../render/tree.ts';
import { wrapperFiles } from '../../render/wrapper.ts';
import { isCiphertext } from '../../repository/flux/data.ts';
import { firstDifference } from '../overlay/changes.ts';
import { carryBack } from './carry-back.ts';
import type { Delivery } from './overlay.ts';

const MANIFESTS_FILE = 'manifests.yaml';
const CONSUMER_FILE = 'flux-kustomization.yaml';

/** The artifact already has their effect. */
const BUILT_IN = ['namePrefix', 'nameSuffix', 'patches', 'components', 'images'] as const;

function holdsCiphertext(value: Value | undefined, encoding: BufferEncoding): boolean {
  const texts = Object.values(isMapping(value) ? value : {}).filter((item) => typeof item === 'string');
  return texts.some((text) => isCiphertext(Buffer.from(text, encoding).toString()));
}

/** Flux decrypts an env file before the build. Once built, its values are ciphertext with no key beside them. */
function requireDecryptable(objects: readonly KubeObject[]): void {
  const lost = objects.find(
    ({ type, encrypted, body }) =>
      type === 'Secret' &&
      !encrypted &&
      (holdsCiphertext(body.data, 'base64') || holdsCiphertext(body.stringData, 'utf8')),
  );
  if (lost)
    throw new CannotRun(
      `${nameOf(lost)} is made from a SOPS file that Flux can only decrypt before the build. Make it a SOPS-encrypted Secret, or use --overlay`,
    );
}

/** The Kustomization that applies the artifact: the given one, less what has been done. */
function consumerOf({ object }: FluxRendering): Mapping {
  const { apiVersion, kind, metadata, spec } = object.body;
  const kept = Object.entries(spec as Mapping).filter(([key]) => !BUILT_IN.some((done) => done === key));
  const sourceRef = { kind: 'OCIRepository', name: object.name };
  return { apiVersion, kind, metadata, spec: { ...Object.fromEntries(kept), path: './', sourceRef } };
}

/** A folder that was seen to give the result when built with the Kustomization that will apply it. */
export async function fluxArtifact(rendering: FluxRendering, analysis: Analysis, output: string): Promise<Delivery> {
  const { spec, namespace } = rendering;
  const input = carryBack(rendering, analysis);
  if (spec.decryption) requireDecryptable(input.objects);
  // One that reads from a registry is the cluster's own, and will be applied to the artifact as it stands.
  const isConsumer = spec.sourceRef?.kind === 'OCIRepository';
  const consumer: Spec = isConsumer ? spec : { targetNamespace: spec.targetNamespace };
  const folder = folderOfSpec(consumer);
  const content = {
    ...wrapperFiles({ resources: [MANIFESTS_FILE], patches: [] }),
    [MANIFESTS_FILE]: printManifests(input.sources),
  };
  const files: Files = Object.fromEntries(
    Object.entries(content).map(([name, each]) => [posix.join(folder, name), each]),
  );
  const repeated = BUILT_IN.filter((key) => consumer[key]?.length).map((key) => `spec.${key}`);
  const difference = await buildInput(Tree.of(files), consumer, namespace).then(
    ({ objects }) => firstDifference(objects, input.objects),
    (error: unknown) => {
      if (error instanceof CannotRun && repeated.length > 0) return 'the build would fail';
      throw error;
    },
  );
  if (difference !== undefined) {
    throw new CannotRun(
      repeated.length > 0
        ? `Flux would apply ${repeated.join(', ')} to the artifact a second time, and ${difference}. Move that into the folder's kustomization file`
        : `the artifact does not build into the checked manifests: ${difference}`,
    );
  }
  if (isConsumer) return { files: withMarker(files) };
  return {
    files: withMarker({ ...files, [CONSUMER_FILE]: renderDocuments([consumerOf(rendering)]) }),
    advice: `apply the artifact with ${join(output, CONSUMER_FILE)}, which does not repeat what is built into it`,
  };
}
