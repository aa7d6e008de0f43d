import { join } from 'node:path';
import { CannotRun } from '../errors.ts';
import { parseSource, type Document, type ParsedSource, type Source } from '../manifests/documents.ts';
import { renderDocuments } from '../manifests/render.ts';
import { valueAt, type Mapping } from '../manifests/value.ts';
import { ProgramFailed, runProgram } from './program.ts';
import type { Rendering } from './renderers.ts';
import { buildStaged, inCopyOf } from './staged.ts';
import { Tree, type TreeFile } from './tree.ts';

export interface ChartSpec {
  /** With its dependencies, all unpacked. */
  chart: Tree;
  /** Absent where a flag gives it. */
  release?: string;
  namespace: string;
  /** A later one wins. */
  values: readonly TreeFile[];
  /** For `--set-file`. */
  fileValues?: readonly (readonly [key: string, file: TreeFile])[];
  /** Each as `--flag` or `--flag=value`, so that no value can pass for a flag. */
  flags: readonly string[];
  /** The kustomizations that the output then goes through, less their `resources`. */
  postRenderers?: readonly Mapping[];
  postRendersHooks?: boolean;
  /** Helm then runs the hooks apart from the other objects. Argo CD only applies the output. */
  isInstalledByHelm?: boolean;
  /** A chart can put any value into an error, in any form. */
  hasSecrets?: boolean;
  timeoutSeconds?: number;
}

const NAME = 'helm template';

function withheld({ said }: ProgramFailed): CannotRun {
  const place = /[\w./-]+\.(ya?ml|tpl|txt):\d+/.exec(said)?.[0];
  return new CannotRun(`${NAME} failed${place ? ` at ${place}` : ''}. Its message is left out: it may quote a Secret`);
}

export function helmTemplate(spec: ChartSpec, program = 'helm'): Promise<Source> {
  const { chart, release, namespace, values, fileValues = [], flags, timeoutSeconds } = spec;
  const given = [...values, ...fileValues.map(([, file]) => file)];
  const files = new Tree(given.map((file, index) => [`values-${index + 1}.yaml`, file])).with(chart, 'chart');
  const args = [
    `--namespace=${namespace}`,
    ...values.map((_, index) => `--values=values-${index + 1}.yaml`),
    ...fileValues.map(([key], index) => `--set-file=${key}=values-${values.length + index + 1}.yaml`),
    ...flags,
  ];
  // A comma would start another key, with a file of its own.
  if (fileValues.some(([key]) => /[,=]/.test(key))) throw new CannotRun("a file parameter's name holds , or =");
  return inCopyOf(files, async (cwd) => {
    const env = { KUBECONFIG: join(cwd, 'no-kubeconfig'), HELM_DEBUG: '' };
    try {
      return await runProgram(
        program,
        ['template', ...args, '--', ...(release === undefined ? [] : [release]), './chart'],
        {
          name: NAME,
          cwd,
          copy: cwd,
          env,
          timeoutSeconds,
        },
      );
    } catch (error) {
      throw spec.hasSecrets && error instanceof ProgramFailed ? withheld(error) : error;
    }
  });
}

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
  return parseSource({ name: NAME, text: text + textOf(hooks) });
}

export async function renderChart(spec: ChartSpec): Promise<Rendering> {
  let output = parseSource(await helmTemplate(spec));
  if (spec.isInstalledByHelm) output = withoutReplacedHooks(output, spec.namespace);
  for (const each of spec.postRenderers ?? []) output = await postRender(output, each, spec);
  return { sources: [output] };
}
