import { posix } from 'node:path';
import { unique } from '../../collections.ts';
import { CannotRun } from '../../errors.ts';
import { expandGlob, isGlob } from '../go-globs.ts';
import { kustomizationOf, listAt } from '../kustomization-file.ts';
import { planBuild, type Planned } from '../kustomize-plan.ts';
import { pathFrom } from '../tree.ts';
import type { Sections } from './sections.ts';
import { capabilitiesOf, type Place, type Setting } from './setting.ts';
import { expanderOf, type Expand } from './variables.ts';

type Options = NonNullable<Sections['kustomize']>;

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

function componentsOf({ components = [], ignoreMissingComponents }: Options, { tree, folder }: Place): string[] {
  return components.flatMap((name) => {
    const path = pathFrom(folder, name);
    if (path === undefined) return name;
    if (ignoreMissingComponents) return tree.isFolder(path) ? name : [];
    // To kustomize, ** is one step like *.
    const matches = isGlob(name) ? expandGlob(tree, path.replace(/\*+/g, '*')) : [];
    return matches.length > 0 ? matches.map((each) => posix.relative(`/${folder}`, `/${each}`)) : name;
  });
}

export function planKustomize(place: Place, setting: Setting): Promise<Planned> {
  const { tree, folder } = place;
  const { kustomize: options = {} } = setting.sections;
  const file = kustomizationOf(tree, folder);
  if (!file) throw new CannotRun(`./${folder} has no kustomization file`);
  const { patches = [] } = options;
  const components = unique(componentsOf(options, place)).filter((each) => !listAt(file, 'components').includes(each));
  const top =
    patches.length + components.length === 0
      ? undefined
      : {
          ...file,
          patches: [...listAt(file, 'patches'), ...patches],
          components: [...listAt(file, 'components'), ...components],
        };
  const edits = editsOf(options, expanderOf(setting.variables));
  return planBuild(setting.supplies, tree, folder, { top, edits, capabilities: capabilitiesOf(options, setting) });
}
