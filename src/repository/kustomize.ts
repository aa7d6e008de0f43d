// A kustomize build whose remote bases and charts are settled before it runs.
import { remoteChart, type Chart } from '../charts/dependencies.ts';
import { withoutCredentials } from '../charts/store.ts';
import { CannotRun, outOfSight, resultOrFailure } from '../errors.ts';
import { Field } from '../manifests/field.ts';
import type { Mapping } from '../manifests/value.ts';
import { settingsOf, type KustomizeInputs } from '../render/kustomize-inputs.ts';
import { stageBuild } from '../render/staged.ts';
import { pathFrom, type Tree } from '../render/tree.ts';
import type { Plan } from './plan.ts';
import type { Repository } from './repository.ts';

export function obstacleIn({ remote: [base] }: KustomizeInputs, { workshop }: Repository): CannotRun | undefined {
  if (base === undefined || !workshop.options.isOffline) return undefined;
  return outOfSight(`it needs ${withoutCredentials(base)}, and --offline is set`);
}

/** kustomize hands these settings to Helm as they are, where one could name a program or a file. */
function checkHelmSettings(inputs: KustomizeInputs): void {
  if (inputs.remote.length > 0 || inputs.hasChartPlugin || inputs.plugins === 'built')
    throw outOfSight('it has helmCharts beside a remote base or a generator, which could have Helm run any program');
  for (const { keys, text } of [...inputs.kustomizations.values()].flatMap(settingsOf)) {
    const isRisky =
      keys[0] === 'helmchartinflationgenerator' ||
      keys.join() === 'helmglobals,confighome' ||
      (keys[0] === 'helmcharts' && (text.startsWith('-') || (keys[1]?.includes('valuesfile') && text.includes(','))));
    if (isRisky) throw outOfSight(`its ${keys.join('.')} could have Helm run a program or read a file`);
  }
}

/** Each chart of `helmCharts`, and the folder in which kustomize looks for it before it would download it. */
function chartsOf(tree: Tree, inputs: KustomizeInputs, repository: Repository): Promise<[string, Chart]>[] {
  return [...inputs.kustomizations].flatMap(([folder, kustomization]) => {
    const fields = new Field(kustomization, [], { document: `the kustomization in ./${folder}`, path: [] }, '');
    const home = fields.at('helmGlobals.chartHome').string() ?? 'charts';
    return fields.each('helmCharts[]').map(async (entry): Promise<[string, Chart]> => {
      const text = (key: string): string => String(entry.key(key).numberOrString() ?? '');
      const [name, url, version] = [text('name'), text('repo'), text('version')];
      const path = pathFrom(folder, [home, url && version ? `${name}-${version}` : '', name].join('/'));
      if (path === undefined) throw new CannotRun(`the chart ${name} of helmCharts is outside the repository`);
      const isHere = url === '' || tree.isFolder(path);
      const { charts } = repository.workshop;
      return [
        path,
        await (isHere ? repository.chartIn(tree, path) : remoteChart(charts, { url, name, version: version || '*' })),
      ];
    });
  });
}

/** As Argo CD builds it with `--enable-helm`. */
export async function planBuild(
  repository: Repository,
  tree: Tree,
  folder: string,
  { top, edits }: { top?: Mapping; edits?: string[][] } = {},
): Promise<Pick<Plan, 'specs' | 'charts' | 'isOpenEnded' | 'obstacle'>> {
  const { spec, inputs } = stageBuild(tree, folder, top);
  const usesHelm = [...inputs.kustomizations.values()].some(({ helmCharts }) => helmCharts);
  const charts =
    obstacleIn(inputs, repository) ??
    (await resultOrFailure(() => {
      if (usesHelm) checkHelmSettings(inputs);
      return Promise.all(chartsOf(tree, inputs, repository));
    }));
  if (charts instanceof CannotRun) return { specs: [{ ...spec, renderer: 'staged', edits }], obstacle: charts };
  const files = charts.reduce((all, [path, chart]) => all.with(chart.files, path), spec.files);
  const flags = [...spec.flags, ...(usesHelm ? ['--enable-helm'] : []), ...repository.workshop.options.buildFlags];
  return {
    specs: [{ ...spec, renderer: 'staged', files, flags, edits }],
    charts: charts.map(([, chart]) => chart),
    isOpenEnded: inputs.remote.length > 0,
  };
}
