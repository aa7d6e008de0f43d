// One source of an Application, for the sidecar and for a check of the repository alike.
import { CHART_FILE, describeChart } from '../../charts/chart.ts';
import { unpackedChart } from '../../charts/dependencies.ts';
import { unique } from '../../collections.ts';
import { CannotRun } from '../../errors.ts';
import { kustomizationIn } from '../kustomization-file.ts';
import type { Planned } from '../kustomize-plan.ts';
import { inFolder, pathFrom } from '../tree.ts';
import { planDirectory } from './directory.ts';
import { filesNamed, planChart, referenceOf } from './helm.ts';
import { planKustomize } from './kustomize.ts';
import { isSet, TOOLS, type PluginSections, type Sections, type Tool } from './sections.ts';
import type { Place, Setting } from './setting.ts';
import { requirePluginVariables, revisionVariables } from './variables.ts';

/** With no section that sets something, Argo CD goes by the folder's files. */
export function toolOf(sections: Sections, { tree, folder }: Place): Tool {
  const [named, second] = TOOLS.filter((tool) => isSet(sections[tool]));
  if (second) throw new CannotRun(`its source has settings for both ${named} and ${second}`);
  if (named) return named;
  if (kustomizationIn(tree, folder)) return 'kustomize';
  return tree.files.has(inFolder(folder, CHART_FILE)) ? 'helm' : 'directory';
}

export async function planTool(tool: Tool, place: Place, setting: Setting): Promise<Planned> {
  if (tool === 'directory') return planDirectory(place, setting);
  if (tool === 'kustomize') return planKustomize(place, setting);
  return planChart(await setting.supplies.chartIn(place.tree, place.folder), place, setting);
}

const filesOf = ({ helm }: Sections): string[] => [
  ...(helm?.valueFiles ?? []),
  ...(helm?.fileParameters ?? []).map(({ path }) => path),
];

/** The first steps that name another source, and no variable. */
const refsIn = (sections: Sections): string[] =>
  unique(filesOf(sections).flatMap((name) => /^\$(?!ARGOCD_)[\w-]+(?=\/)/.exec(name)?.[0] ?? []));

/** It renders as a source of that chart would, with this repository as the source that its `$ref` names. */
async function planChartParameter(
  place: Place,
  source: NonNullable<PluginSections['chart']>,
  given: Setting,
): Promise<Planned> {
  const { sections } = given;
  const other = TOOLS.find((tool) => tool !== 'helm' && isSet(sections[tool]));
  if (other) throw new CannotRun(`the chart parameter goes with helm, and not with ${other}`);
  const [ref, second] = refsIn(sections);
  if (second)
    throw new CannotRun(`its value files name both ${ref} and ${second}, but a plugin is given only one repository`);
  const [{ store }, reference] = [given.supplies, referenceOf(source)];
  const chart = await unpackedChart(store, reference);
  const setting: Setting = {
    ...given,
    variables: {
      ...given.variables,
      ...revisionVariables(describeChart(chart.files).version),
      ARGOCD_APP_SOURCE_REPO_URL: source.repoURL,
      ARGOCD_APP_SOURCE_PATH: '',
      ARGOCD_APP_SOURCE_TARGET_REVISION: source.targetRevision,
    },
    treeOfRef: (step) => (step === ref ? Promise.resolve(place.tree) : undefined),
    startOfRefs: place.start,
  };
  const inChart = { tree: await store.find(reference), folder: '' };
  const read = (await Promise.all(filesOf(sections).map((name) => filesNamed(name, inChart, setting)))).flat();
  // Whoever meant the file beside the Application would get the chart's defaults, and no error.
  for (const name of filesOf(sections)) {
    const beside = place.tree.files.get(pathFrom(place.folder, name) ?? '');
    if (beside && !read.includes(beside))
      throw new CannotRun(
        `with the chart parameter, ${name} is a file of the chart. Write $values/ and its path for the one in the repository, or /${name} for the chart's`,
      );
  }
  return planChart(chart, inChart, setting);
}

/** A source that names syncguard's plugin. */
export function planPlugin(
  place: Place,
  sections: PluginSections,
  given: Omit<Setting, 'sections' | 'treeOfRef'>,
): Promise<Planned> {
  const setting = { ...given, sections, treeOfRef: () => undefined };
  const { helm, kustomize, chart } = sections;
  const expanded = [
    ...filesOf(sections),
    ...(helm?.parameters ?? []).map(({ value = '' }) => value),
    ...(kustomize?.images ?? []),
    ...Object.values(kustomize?.commonLabels ?? {}),
    ...Object.values((kustomize?.commonAnnotationsEnvsubst && kustomize.commonAnnotations) || {}),
  ];
  requirePluginVariables(expanded, given.variables);
  if (chart) return planChartParameter(place, chart, setting);
  const [ref] = refsIn(sections);
  if (ref)
    throw new CannotRun(
      `its value files name ${ref}, another source, which Argo CD does not give a plugin. Name the plugin in the source that holds them. A chart from a Helm repository or a registry then goes into the chart parameter`,
    );
  return planTool(toolOf(sections, place), place, setting);
}
