import { CannotRun } from '../../errors.ts';
import { kustomizationOf } from '../../render/flux/build.ts';
import { listAt } from '../../render/kustomization-file.ts';
import { pathFrom, type Tree } from '../../render/tree.ts';
import { planBuild } from '../kustomize.ts';
import type { Setting } from './helm.ts';
import type { Expand, Source } from './source.ts';

type Options = NonNullable<Source['kustomize']>;

/** The `kustomize edit` commands that Argo CD runs for these options. */
function editsOf(options: Options, expand: Expand): string[][] {
  const flagsOf = (flags: Record<string, boolean | undefined>): string[] =>
    Object.keys(flags).filter((key) => flags[key]);
  const pairsOf = (map: Record<string, string> = {}, fill: Expand = String): string[] =>
    Object.entries(map).map(([key, value]) => `${key}:${fill(value)}`);
  const labelFlags = flagsOf({
    '--force': options.forceCommonLabels,
    '--without-selector': options.labelWithoutSelector,
    '--include-templates': options.labelIncludeTemplates,
  });
  const edits: [command: string[], values: string | string[] | undefined][] = [
    [['set', 'nameprefix'], options.namePrefix],
    [['set', 'namesuffix'], options.nameSuffix],
    [['set', 'image'], options.images?.map(expand)],
    [['set', 'replicas'], options.replicas?.map(({ name, count }) => `${name}=${count}`)],
    [['add', 'label', ...labelFlags], pairsOf(options.commonLabels, expand)],
    [
      ['add', 'annotation', ...flagsOf({ '--force': options.forceCommonAnnotations })],
      pairsOf(options.commonAnnotations, options.commonAnnotationsEnvsubst ? expand : undefined),
    ],
    [['set', 'namespace'], options.namespace],
  ];
  return edits.flatMap(([command, values]) => (values?.length ? [[...command, '--', ...[values].flat()]] : []));
}

export function planKustomize(tree: Tree, folder: string, setting: Setting): ReturnType<typeof planBuild> {
  const { kustomize: options = {} } = setting.source;
  const file = kustomizationOf(tree, folder);
  if (!file) throw new CannotRun(`./${folder} has no kustomization file`);
  const { patches = [], components = [], ignoreMissingComponents } = options;
  const isWanted = (component: string): boolean =>
    !listAt(file, 'components').includes(component) &&
    (!ignoreMissingComponents || tree.isFolder(pathFrom(folder, component) ?? '..'));
  const top = {
    ...file,
    patches: [...listAt(file, 'patches'), ...patches],
    components: [...listAt(file, 'components'), ...components.filter(isWanted)],
  };
  const edits = editsOf(options, setting.expand);
  return planBuild(setting.repository, tree, folder, {
    top: patches.length + components.length > 0 ? top : undefined,
    edits,
  });
}
