import { parseSource, type Document, type ParsedSource } from '../manifests/documents.ts';
import { renderDocuments } from '../manifests/render.ts';
import { valueAt, type Mapping } from '../manifests/value.ts';
import { helmTemplate, type ChartSpec } from './helm-template.ts';
import type { Rendering } from './renderers.ts';
import { buildStaged } from './staged.ts';
import { Tree } from './tree.ts';

const isHook = ({ value }: Document): boolean => Boolean(valueAt(value, ['metadata', 'annotations', 'helm.sh/hook']));

/** A hook may have the name of another object. That one stands in the end, or of several hooks the last. */
function withoutReplacedHooks(output: ParsedSource, namespace: string): ParsedSource {
  const keyOf = ({ value }: Document): string =>
    JSON.stringify([
      valueAt(value, ['kind']),
      valueAt(value, ['metadata', 'namespace']) || namespace,
      valueAt(value, ['metadata', 'name']),
    ]);
  const { documents } = output;
  const hooks = documents.filter((each) => isHook(each) && valueAt(each.value, ['metadata', 'name']));
  const standing = new Map([...hooks, ...documents.filter((each) => !isHook(each))].map((each) => [keyOf(each), each]));
  const replaced = new Set(hooks.filter((each) => standing.get(keyOf(each)) !== each));
  return { ...output, documents: documents.filter((each) => !replaced.has(each)) };
}

async function postRender(output: ParsedSource, kustomization: Mapping, spec: ChartSpec): Promise<ParsedSource> {
  const documents = output.documents.filter(({ value }) => value !== null);
  const hooks = spec.postRendersHooks ? [] : documents.filter(isHook);
  const textOf = (some: typeof documents): string => some.map(({ text }) => `---\n${text}\n`).join('');
  const files = Tree.of({
    'kustomization.yaml': renderDocuments([{ ...kustomization, resources: ['output.yaml'] }]),
    'output.yaml': textOf(documents.filter((each) => !hooks.includes(each))),
  });
  const { timeoutSeconds } = spec;
  const { text } = await buildStaged({ files, folder: '', flags: [], name: 'its post-renderer', timeoutSeconds });
  return parseSource({ name: output.name, text: text + textOf(hooks) });
}

export async function renderChart(spec: ChartSpec): Promise<Rendering> {
  let output = parseSource(await helmTemplate(spec));
  if (spec.isInstalledByHelm) output = withoutReplacedHooks(output, spec.namespace);
  for (const each of spec.postRenderers ?? []) output = await postRender(output, each, spec);
  return { sources: [output] };
}
