// One Kustomization's build, and the source with syncguard's patches in it.
import { withoutCredentials } from '../charts/store.ts';
import { CannotRun } from '../errors.ts';
import { carryBack } from '../hosts/flux/carry-back.ts';
import { fitPatches } from '../hosts/overlay/patches.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { parseSource } from '../manifests/documents.ts';
import { printManifests } from '../manifests/print.ts';
import { renderDocuments } from '../manifests/render.ts';
import type { Value } from '../manifests/value.ts';
import type { Result } from '../pipeline/findings.ts';
import { folderOfSpec, generatedKustomization, stageAsFlux } from '../render/flux/build.ts';
import type { Spec } from '../render/flux/kustomization.ts';
import { afterBuild, readBuild, type Build, type PostBuild } from '../render/flux/post-build.ts';
import { kustomizationIn, listAt, parseMapping } from '../render/kustomization-file.ts';
import { inFolder, Tree } from '../render/tree.ts';
import { transformersOf, type Patch } from '../render/wrapper.ts';
import { variablesOf } from '../repository/flux/variables.ts';
import { finderIn } from '../repository/plan.ts';
import type { Run } from './run.ts';
import { asDecrypted, requirePlainWhereEdited } from './sops.ts';

interface Built extends PostBuild {
  source: Tree;
  /** Before substitution. */
  built: Build;
  /** What Flux would apply without syncguard. */
  objects: readonly KubeObject[];
}

const EMPTY: Build = { sources: [], objects: [] };

async function build(tree: Tree, spec: Spec, namespace: string, run: Run): Promise<{ built: Build; files: Tree }> {
  const { spec: staged, inputs } = stageAsFlux(tree, spec);
  const [remote] = inputs.remote;
  if (remote !== undefined && run.setup.noRemoteBases)
    throw new CannotRun(`it needs ${withoutCredentials(remote)}, and Flux bans remote bases`);
  const { text } = await run.renders.build(staged, remote !== undefined);
  return { built: text.trim() === '' ? EMPTY : readBuild(text, namespace), files: staged.files };
}

async function readVariables(spec: Spec, files: Tree, run: Run): Promise<PostBuild['given']> {
  const { namespace } = run.kustomization;
  const read = async (reference: {
    kind: 'ConfigMap' | 'Secret';
    name: string;
    optional?: boolean;
  }): Promise<KubeObject[]> => {
    const object = await run.tenant.data(reference.kind, namespace, reference.name);
    if (object || reference.optional) return object ? [object] : [];
    throw new CannotRun(`substituteFrom names ${nameOf(reference)}, which is not in ${namespace}`);
  };
  const found = (await Promise.all((spec.postBuild?.substituteFrom ?? []).map(read))).flat();
  const { variables, secrets = [] } = variablesOf(spec, namespace, files, { find: finderIn(found), secrets: [] });
  run.secrets.push(...secrets);
  return variables?.values ?? new Map();
}

export async function buildAsFlux(source: Tree, spec: Spec, namespace: string, run: Run): Promise<Built> {
  const { built, files } = await build(source, spec, namespace, run);
  // A Flux that is strict fails on an unset variable by itself, and applies nothing.
  const postBuild = { spec, namespace, strict: false, given: await readVariables(spec, files, run) };
  const objects = built === EMPTY ? [] : afterBuild(built, postBuild).objects;
  // A deployed release is read from the watches, which know nothing of tenants.
  for (const each of objects) if (each.type === DECLARATIONS.helmRelease) await run.tenant.requireReadable(each);
  return { ...postBuild, source, built, objects: asDecrypted(objects, run) };
}

/** Transformers run after all that Flux adds to the top kustomization file. */
function withTransformers(source: Tree, spec: Spec, patches: readonly Patch[]): Tree {
  const folder = folderOfSpec(spec);
  const path = kustomizationIn(source, folder) ?? inFolder(folder, 'kustomization.yaml');
  const written = source.files.get(path)?.source(path) ?? {
    name: path,
    text: renderDocuments([generatedKustomization(source, folder)]),
  };
  const [parsed, file] = [parseSource(written), parseMapping(written)];
  const document = parsed.documents.find(({ value }) => value !== null);
  // kustomize would run inline transformers before the file's own.
  let stem = 'syncguard';
  while (source.files.has(inFolder(folder, `${stem}-patches.yaml`))) stem = `more-${stem}`;
  const name = `${stem}-patches.yaml`;
  const body: Value = { ...file, transformers: [...listAt(file, 'transformers'), name] };
  const text = document
    ? printManifests([parsed], [{ origin: { document, path: [] }, body }])
    : renderDocuments([body]);
  return source.with(Tree.of({ [path]: text, [inFolder(folder, name)]: transformersOf(patches, stem).join('---\n') }));
}

/** Files that were seen to give the result when built as Flux builds them. */
export async function filesFor(input: Built, result: Result, run: Run): Promise<Tree> {
  const { source, spec, namespace, built } = input;
  if (result.objects.every((object, index) => object === input.objects[index])) return source;
  const buildWith = async (patches: readonly Patch[]): Promise<readonly KubeObject[]> =>
    (await build(withTransformers(source, spec, patches), spec, namespace, run)).built.objects;
  const wanted = carryBack(input, result, (objects) => asDecrypted(objects, run)).objects;
  requirePlainWhereEdited(built.objects, wanted);
  return withTransformers(
    source,
    spec,
    await fitPatches(built.objects, wanted, buildWith, { ...spec, isForOneRevision: true }),
  );
}
