// A kustomize build whose files and charts are settled before it runs.
import { unpackedChart, type Chart } from '../charts/dependencies.ts';
import { withoutCredentials, type ChartStore } from '../charts/store.ts';
import { CannotRun, outOfSight, resultOrFailure } from '../errors.ts';
import type { Mapping } from '../manifests/value.ts';
import type { KustomizeInputs } from './kustomize-inputs.ts';
import type { SealedSpec } from './renderers.ts';
import { stageBuild } from './staged.ts';
import { Tree, type TreeView } from './tree.ts';

/** What whoever runs syncguard provides and allows. None of it is a repository's to choose. */
export interface Supplies {
  store: ChartStore;
  /** The chart at that path, with its dependencies. */
  chartIn: (tree: TreeView, path: string) => Promise<Chart>;
  buildFlags: readonly string[];
  isOffline?: boolean;
  /** Unless `buildFlags` lift it, a kustomization may load only the files below it. */
  keepsLoadRestriction?: boolean;
  /** Where the tree is on disk, for the plugins that `buildFlags` enable. */
  original?: string;
}

/** What a chart is told of its cluster. */
export interface Capabilities {
  kubeVersion?: string;
  apiVersions?: readonly string[];
}

export interface Planned {
  specs: readonly SealedSpec[];
  charts?: readonly Chart[];
  /** It has a remote base, so its files do not show all that it holds. */
  isOpenEnded?: boolean;
  /** Why it cannot be rendered, though its own files are known. */
  obstacle?: CannotRun;
}

export function capabilityFlags({ kubeVersion, apiVersions = [] }: Capabilities, prefix = '--'): string[] {
  return [
    ...(kubeVersion ? [`${prefix}kube-version=${kubeVersion}`] : []),
    ...apiVersions.map((each) => `${prefix}api-versions=${each}`),
  ];
}

export function obstacleIn({ remote: [base] }: KustomizeInputs, { isOffline }: Supplies): CannotRun | undefined {
  if (base === undefined || !isOffline) return undefined;
  return outOfSight(`it needs ${withoutCredentials(base)}, and --offline is set`);
}

function chartsOf(tree: TreeView, inputs: KustomizeInputs, { store, chartIn }: Supplies): Promise<[string, Chart][]> {
  return Promise.all(
    inputs.charts.map(async ({ path, ...reference }): Promise<[string, Chart]> => {
      const isHere = reference.url === '' || tree.isFolder(path);
      return [path, await (isHere ? chartIn(tree, path) : unpackedChart(store, reference))];
    }),
  );
}

/** As Argo CD builds it with `--enable-helm`. */
export async function planBuild(
  supplies: Supplies,
  tree: TreeView,
  folder: string,
  { top, edits, capabilities }: { top?: Mapping; edits?: string[][]; capabilities: Capabilities },
): Promise<Planned> {
  const { spec, inputs } = stageBuild(tree, folder, top);
  const charts = obstacleIn(inputs, supplies) ?? (await resultOrFailure(() => chartsOf(tree, inputs, supplies)));
  if (charts instanceof CannotRun) return { specs: [{ ...spec, renderer: 'staged', edits }], obstacle: charts };
  const files = charts.reduce((all, [path, chart]) => all.with(chart.files, path), new Tree()).with(spec.files);
  const { buildFlags, keepsLoadRestriction } = supplies;
  const [isOpenEnded, hasUnseenPaths] = [inputs.remote.length > 0, inputs.plugins === 'built'];
  const isEnabled = (flag: string): boolean => buildFlags.some((each) => each.startsWith(flag));
  const usesHelm = charts.length > 0 || isOpenEnded || hasUnseenPaths || isEnabled('--enable-helm');
  const flags = [
    ...(keepsLoadRestriction ? [] : spec.flags),
    ...(usesHelm ? capabilityFlags(capabilities, '--helm-') : []),
    ...buildFlags,
    ...(hasUnseenPaths ? ['--load-restrictor=LoadRestrictionsRootOnly'] : []),
  ];
  const original = inputs.plugins && isEnabled('--enable-alpha-plugins') ? supplies.original : undefined;
  return {
    specs: [{ ...spec, renderer: 'staged', files, flags, edits, usesHelm, original }],
    charts: charts.map(([, chart]) => chart),
    isOpenEnded,
  };
}
