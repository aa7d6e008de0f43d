import picomatch from 'picomatch';
import { withoutSchemas } from '../../charts/chart.ts';
import type { Chart } from '../../charts/dependencies.ts';
import { unique } from '../../collections.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { hasPlaceholder } from '../../manifests/placeholders.ts';
import { renderJson } from '../../manifests/render.ts';
import { pathFrom, TreeFile, type Tree } from '../../render/tree.ts';
import type { SealedSpec } from '../plan.ts';
import type { Repository } from '../repository.ts';
import { treeOfSource, type Expand, type Source } from './source.ts';

/** One source of an Application, with what it needs of the rest. */
export interface Setting {
  source: Source;
  all: readonly Source[];
  name: string;
  namespace: string;
  expand: Expand;
  repository: Repository;
}

/** Where the names of value files start from. */
interface Place {
  tree: Tree;
  folder: string;
}

async function filesNamed(name: string, here: Place, { all, expand, repository }: Setting): Promise<TreeFile[]> {
  const [first, ...rest] = name.split('/');
  const other = all.find(({ ref }) => ref && `$${ref}` === first);
  const { tree, folder } = other
    ? { tree: await treeOfSource(repository, other.repoURL, other.targetRevision), folder: '' }
    : here;
  const written = expand(other ? rest.join('/') : name);
  if (/^[\w+-]+:\/\//.test(written))
    throw outOfSight(`its value file ${written.split('?')[0]} is not in the repository`);
  const path = pathFrom(written.startsWith('/') ? '' : folder, written.replace(/^\/+/, ''));
  if (path === undefined) throw new CannotRun(`its value file ${name} is outside the repository`);
  const paths = /[*?[]/.test(path) ? tree.under('').filter((each) => picomatch(path, { dot: true })(each)) : [path];
  return paths.flatMap((each) => tree.files.get(each) ?? []);
}

/** A list in braces stays a list. */
const withCommasEscaped = (value: string): string =>
  /^\{.*\}$/s.test(value) ? value : value.replace(/(?<!\\),/g, '\\,');

export async function chartSpecOf(chart: Chart, here: Place, setting: Setting): Promise<SealedSpec> {
  const { source, expand, repository } = setting;
  const { helm = {} } = source;
  const find = async (name: string, isOptional = false): Promise<TreeFile[]> => {
    const files = await filesNamed(name, here, setting);
    if (files.length > 0 || isOptional) return files;
    throw new CannotRun(`its value file ${name} is not there`);
  };
  const names = helm.valueFiles ?? [];
  const found = await Promise.all(names.map((name) => find(name, helm.ignoreMissingValueFiles)));
  // A file that is named outright keeps its own place, though a pattern matches it too.
  const isPattern = (index: number): boolean => /[*?[]/.test(names[index] ?? '');
  const named = found.filter((_, index) => !isPattern(index)).flat();
  const files = found.flatMap((each, index) => each.filter((file) => !isPattern(index) || !named.includes(file)));
  const inline = helm.valuesObject ? renderJson(helm.valuesObject) : helm.values;
  const fileValues = await Promise.all(
    (helm.fileParameters ?? []).map(async ({ name, path }) => [name, (await find(path))[0] as TreeFile] as const),
  );
  const flags = [
    ...(helm.parameters ?? []).map(
      ({ name, value = '', forceString }) =>
        `--set${forceString ? '-string' : ''}=${name}=${withCommasEscaped(expand(value))}`,
    ),
    ...repository.chartFlags,
    ...(helm.kubeVersion ? [`--kube-version=${helm.kubeVersion}`] : []),
    ...(helm.apiVersions ?? []).map((each) => `--api-versions=${each}`),
    ...(helm.skipCrds ? [] : ['--include-crds']),
    ...(helm.skipTests ? ['--skip-tests'] : []),
  ];
  return {
    renderer: 'chart',
    chart: helm.skipSchemaValidation || flags.some(hasPlaceholder) ? withoutSchemas(chart.files) : chart.files,
    release: helm.releaseName || setting.name,
    namespace: helm.namespace || setting.namespace,
    values: [...unique(files), ...(inline ? [TreeFile.of(inline)] : [])],
    fileValues,
    flags,
  };
}
