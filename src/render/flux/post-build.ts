import { CannotRun } from '../../errors.ts';
import { nameOf, requireObjects, type KubeObject } from '../../kubernetes/objects.ts';
import { parseSource, type Document, type ParsedSource } from '../../manifests/documents.ts';
import { printManifests } from '../../manifests/print.ts';
import { withValues, type Value } from '../../manifests/value.ts';
import { BadSubstitution, substitute, type Variables } from './envsubst.ts';
import type { Spec } from './kustomization.ts';

const OPT_OUT = 'kustomize.toolkit.fluxcd.io/substitute';

/** One build's text, and its objects. */
export interface Build {
  sources: readonly ParsedSource[];
  objects: readonly KubeObject[];
}

export function readBuild(text: string, namespace: string): Build {
  const source = parseSource({ name: 'flux-build', text });
  return { sources: [source], objects: requireObjects(source, namespace) };
}

export interface PostBuild {
  spec: Spec;
  namespace: string;
  /** Whether a variable with no value is an error, as it is by default from Flux's kustomize-controller 1.9. */
  strict: boolean;
  /** What `substituteFrom` gives, where that was read. */
  given?: Variables['values'];
}

function variablesOf({ spec, strict, given }: PostBuild): Variables | undefined {
  const { substitute: inline = {}, substituteFrom = [], substituteStrategy } = spec.postBuild ?? {};
  const values = new Map(given);
  for (const [name, value] of Object.entries(inline)) values.set(name, value.replaceAll('\n', ''));
  if (substituteFrom.length > 0 && !given) return { values, others: 'open' };
  return values.size > 0 || substituteStrategy === 'Always'
    ? { values, others: strict ? 'error' : 'empty' }
    : undefined;
}

function explain(object: KubeObject, { unset }: BadSubstitution): string {
  const escape = 'or write $${…} for text that Flux should leave alone';
  if (unset === undefined) return `${nameOf(object)} has a \${…} that Flux cannot read. Correct it, ${escape}`;
  // In a Secret, what looks like a variable may be part of a password.
  const variable = object.kind === 'Secret' ? 'a variable' : `\${${unset}}`;
  return `${nameOf(object)} uses ${variable}, which spec.postBuild does not set. Set it, ${escape}. If your Flux takes it for empty, pass --no-strict`;
}

export function substituted(object: KubeObject, variables: Variables): string {
  const { text } = object.origin.document as Document;
  if ([object.labels, object.annotations].some((map) => map.get(OPT_OUT) === 'disabled')) return text;
  // Their descriptions show variables, and no Flux that ships them without the opt-out is strict.
  if (object.kind === 'CustomResourceDefinition' && object.name.endsWith('.toolkit.fluxcd.io')) return text;
  try {
    return substitute(text, variables);
  } catch (error) {
    throw error instanceof BadSubstitution ? new CannotRun(explain(object, error)) : error;
  }
}

/** The build with these bodies in place of its objects' own. */
export function withBodies(
  build: Build,
  namespace: string,
  bodyOf: (object: KubeObject, index: number) => Value | undefined,
): Build {
  const bodies = build.objects.map((object, index) => ({
    origin: object.origin,
    body: bodyOf(object, index) as Value,
  }));
  return readBuild(printManifests(build.sources, bodies), namespace);
}

export function withCommonMetadata(
  { body, encrypted }: KubeObject,
  { commonMetadata = {} }: Pick<Spec, 'commonMetadata'>,
): Value | undefined {
  if (encrypted) return body;
  const changes = (['labels', 'annotations'] as const).flatMap((map) =>
    Object.entries(commonMetadata[map] ?? {}).map(([key, value]) => ({ path: ['metadata', map, key], value })),
  );
  return withValues(body, changes);
}

/** What the controller makes of a build, as far as that is known outside the cluster. The objects keep their order. */
export function afterBuild(built: Build, options: PostBuild): Build {
  const { spec, namespace } = options;
  const variables = variablesOf(options);
  // kustomize writes one object a document.
  const filled = variables
    ? readBuild(built.objects.map((object) => substituted(object, variables)).join(''), namespace)
    : built;
  return spec.commonMetadata ? withBodies(filled, namespace, (object) => withCommonMetadata(object, spec)) : filled;
}
