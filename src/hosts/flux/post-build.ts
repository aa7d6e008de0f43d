import { CannotRun } from '../../errors.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import type { Document, Source } from '../../manifests/documents.ts';
import { withValue, type Mapping, type Value } from '../../manifests/value.ts';
import { applyPlan, printDocuments } from '../../pipeline/apply.ts';
import { readInput, type Input } from '../../pipeline/input.ts';
import { BadSubstitution, substitute, type Variables } from './envsubst.ts';
import type { Spec } from './kustomization.ts';

const OPT_OUT = 'kustomize.toolkit.fluxcd.io/substitute';

export interface PostBuild {
  spec: Spec;
  namespace: string;
  /** Whether a variable with no value is an error, as it is by default from Flux's kustomize-controller 1.9. */
  strict: boolean;
}

function variablesOf({ spec, strict }: PostBuild): Variables | undefined {
  const { substitute: inline = {}, substituteFrom = [], substituteStrategy } = spec.postBuild ?? {};
  const values = new Map(Object.entries(inline).map(([name, value]) => [name, value.replaceAll('\n', '')]));
  if (substituteFrom.length > 0) return { values, others: 'open' };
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

function substituted(object: KubeObject, variables: Variables): string {
  const { text } = object.origin.document as Document;
  if ([object.labels, object.annotations].some((map) => map.get(OPT_OUT) === 'disabled')) return text;
  try {
    return substitute(text, variables);
  } catch (error) {
    throw error instanceof BadSubstitution ? new CannotRun(explain(object, error)) : error;
  }
}

/** The input's text, with these bodies in place of its objects' own. */
export function withBodies(input: Input, bodyOf: (object: KubeObject, index: number) => Value | undefined): string {
  const objects = input.objects.map((object, index) => {
    const body = bodyOf(object, index) as Mapping;
    return body === object.body ? object : { ...object, body };
  });
  return printDocuments(input, applyPlan(input, objects));
}

function withCommonMetadata({ body, encrypted }: KubeObject, { commonMetadata = {} }: Spec): Value | undefined {
  if (encrypted) return body;
  return (['labels', 'annotations'] as const)
    .flatMap((map) => Object.entries(commonMetadata[map] ?? {}).map(([key, value]) => ({ map, key, value })))
    .reduce<Value | undefined>((result, { map, key, value }) => withValue(result, ['metadata', map, key], value), body);
}

/** What the controller makes of a build, as far as that is known outside the cluster. The objects keep their order. */
export function afterBuild(built: Input, name: string, options: PostBuild): Input {
  const read = (text: Source['text']): Input => readInput([{ name, text }], options.namespace);
  const variables = variablesOf(options);
  // kustomize writes one object a document.
  const filled = variables ? read(built.objects.map((object) => substituted(object, variables)).join('')) : built;
  if (!options.spec.commonMetadata) return filled;
  return read(withBodies(filled, (object) => withCommonMetadata(object, options.spec)));
}
