import { patchesBetween, type Affixes } from '../hosts/overlay/patches.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import type { Mapping } from '../manifests/value.ts';
import type { Result } from '../pipeline/findings.ts';
import { printYaml, type Patch } from '../render/wrapper.ts';

export function additionsOf(release: KubeObject): Affixes {
  return { laterLabels: [...fieldsOf(release).at('spec.commonMetadata.labels').stringMap().keys()] };
}

/** An entry of a HelmRelease's `postRenderers`. */
export function postRendererOf(patches: readonly Patch[]): Mapping {
  return { kustomize: { patches: patches.map(({ target, patch }) => ({ ...(target && { target }), patch })) } };
}

/** A chart's objects cannot be edited by hand. The edits go together, so one finding has them all. */
export function withPostRenderer(result: Result, release: KubeObject): Result {
  const edited = new Set(
    result.objects.filter((object, index) => object !== result.request.objects[index]).map(({ id }) => id),
  );
  const proposals = result.findings.filter(({ object, isProposal }) => isProposal && object && edited.has(object.id));
  if (proposals.length === 0) return result;
  const renderer = postRendererOf(patchesBetween(result.request.objects, result.objects, additionsOf(release)));
  const remedy = `Add this to the spec of ${nameOf(release)}, after any post-renderers that it has:`;
  const patch = printYaml({ postRenderers: [renderer] }).trimEnd();
  const findings = result.findings.map((each) => {
    if (!proposals.includes(each)) return each;
    return each === proposals[0]
      ? { ...each, remedy, patch }
      : { ...each, remedy: `The patch for ${nameOf(release)} has that edit too.` };
  });
  return { ...result, findings };
}
