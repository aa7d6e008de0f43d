// Edits to a chart's objects go into its HelmRelease, as the last post-renderer.
import { orNothing } from '../../errors.ts';
import { nameOf, namesNamespace, readObjects, toObject, type KubeObject } from '../../kubernetes/objects.ts';
import { isHook } from '../../kubernetes/sync-markers.ts';
import { workloadOf } from '../../kubernetes/workloads/workload.ts';
import type { Source } from '../../manifests/documents.ts';
import { renderDocuments } from '../../manifests/render.ts';
import { valueAt, withValue, type Value } from '../../manifests/value.ts';
import type { Result } from '../../pipeline/findings.ts';
import { withoutNulls } from '../../render/spec.ts';
import { buildStaged, type StagedSpec } from '../../render/staged.ts';
import { Tree } from '../../render/tree.ts';
import { printYaml, type Patch } from '../../render/wrapper.ts';
import { additionsOf, postRendererOf } from '../../repository/remedies.ts';
import { withoutSecrets } from '../../report/model.ts';
import { amended, type Finding } from '../../rules/rule.ts';
import { firstDifference } from '../overlay/changes.ts';
import { fitPatches } from '../overlay/patches.ts';

export const POST_RENDERERS = ['spec', 'postRenderers'];

interface Fitting {
  /** The patches that are deployed. If they still fit, other text would only make Helm upgrade the release. */
  earlier?: readonly Patch[];
  run?: (spec: StagedSpec) => Promise<Source>;
}

/**
 * A patch that changes nothing, and fails if the workload is gone. Flux may put a newer chart through these patches,
 * and a Service that is narrowed to a renamed workload would have no pods.
 */
function presenceOf(object: KubeObject): Patch {
  const { apiVersion, kind, name, namespace } = object;
  return { patch: printYaml({ apiVersion, kind, metadata: { name, ...(namesNamespace(object) && { namespace }) } }) };
}

/** A merge patch drops them, and so would the API server. */
const lessNulls = ({ body, origin, namespace }: KubeObject): KubeObject =>
  toObject(withoutNulls(body) as Value, origin, namespace);

/** Patches with which kustomize was seen to turn the chart's objects into the checked ones. */
export async function patchesFor(
  release: KubeObject,
  { request, objects, settings, host }: Result,
  { earlier = [], run = buildStaged }: Fitting = {},
): Promise<readonly Patch[]> {
  if (objects === request.objects) return [];
  const withoutHooks = (all: readonly KubeObject[]): KubeObject[] => all.filter((each) => !isHook(each, host));
  const [before, wanted] = [withoutHooks(request.objects), withoutHooks(objects)];
  const build = async (patches: readonly Patch[]): Promise<KubeObject[]> => {
    const files = Tree.of({
      'kustomization.yaml': JSON.stringify({ resources: ['output.yaml'], patches }),
      'output.yaml': renderDocuments(before.map(({ body }) => body)),
    });
    return readObjects(await run({ files, folder: '', flags: [], name: 'its post-renderer' }), settings.namespace);
  };
  const fits = async (patches: readonly Patch[]): Promise<boolean> => {
    const built = await build(patches).catch(orNothing);
    return firstDifference(built.map(lessNulls), wanted.map(lessNulls)) === undefined;
  };
  if (earlier.length > 0 && (await fits(earlier))) return earlier;
  const patches = await fitPatches(before, wanted, build, additionsOf(release));
  const guarded = [
    ...wanted.filter((each, index) => each !== before[index] && workloadOf(each)).map(presenceOf),
    ...patches,
  ];
  return guarded.length > patches.length && (await fits(guarded)) ? guarded : patches;
}

export function withPatches(release: KubeObject, patches: readonly Patch[]): KubeObject {
  if (patches.length === 0) return release;
  const all = [valueAt(release.body, POST_RENDERERS) ?? [], postRendererOf(patches)].flat();
  return toObject(withValue(release.body, POST_RENDERERS, all) as Value, release.origin, release.namespace);
}

/** A finding on one of the chart's objects, as its Kustomization reports it. */
export function inRelease(told: Finding, release: KubeObject, hide: (text: string) => string): Finding {
  const { object, message, told: parts, remedy } = amended(told, { before: `In ${nameOf(release)}:` });
  const subject = object && hide(object.id) === object.id ? {} : { object: release, path: undefined };
  return { ...told, ...subject, ...withoutSecrets({ message, told: parts, remedy }, hide) };
}
