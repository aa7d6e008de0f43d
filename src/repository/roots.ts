// Where a walk through the repository can start: whatever no other file includes.
import { posix } from 'node:path';
import { HOSTS } from '../apps/hosts.ts';
import { CHART_FILE, describeChart } from '../charts/chart.ts';
import { groupBy, unique } from '../collections.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { leavesOf } from '../manifests/value.ts';
import { folderOfSpec } from '../render/flux/build.ts';
import { kustomizationIn } from '../render/kustomization-file.ts';
import { planBuild } from '../render/kustomize-plan.ts';
import { kustomizeInputs } from '../render/kustomize-inputs.ts';
import { folderOf, inFolder, isUnder, type Tree, type TreeFile } from '../render/tree.ts';
import type { Plan } from './plan.ts';
import type { Repository } from './repository.ts';
import {
  declarationsIn,
  declares,
  DECLARING,
  hasControllerText,
  hasText,
  isManifestPath,
  kindsIn,
  mayDeclare,
} from './written.ts';

export interface Root {
  /** Its folder, or a file where the folder holds several. */
  path: string;
  /** An application that reads one of these, or whose folder holds it, has the root as a part. */
  marks: readonly TreeFile[];
  /** The files that are its own, whether or not it can be planned. */
  claims: readonly TreeFile[];
  /** Whether it may declare applications that declare others. */
  mayLead: boolean;
  /** The folders that its declarations name, as they are written. */
  pointsAt: readonly string[];
  plan: () => Promise<Plan>;
}

const LEADING = kindsIn('Kustomization|Application|ApplicationSet|FluxInstance');
const DATA = kindsIn('ConfigMap|Secret');

function leadsOf(files: readonly TreeFile[]): Pick<Root, 'mayLead' | 'pointsAt'> {
  const leaders = files.flatMap(declarationsIn).filter(({ type }) => type !== DECLARATIONS.helmRelease);
  const pointsAt = leaders
    .flatMap(({ body }) => leavesOf(body.spec))
    .filter(([path]) => /^((sources?|sync)\.(\d+\.)?)?path$/.test(path.join('.')))
    .map(([, path]) => folderOfSpec({ path }));
  return { mayLead: leaders.length > 0 || files.some((file) => mayDeclare(file, LEADING)), pointsAt };
}

const filesAt = (tree: Tree, paths: Iterable<string>): TreeFile[] => [...tree.pick(paths).files.values()];

function chartRoot(repository: Repository, folder: string): Root {
  const { tree, namespace, chartFlags: flags } = repository;
  const plan = async (): Promise<Plan> => {
    const chart = await repository.chartIn(tree, folder);
    const { name, isLibrary } = describeChart(chart.files);
    const spec = {
      renderer: 'chart',
      chart: chart.files,
      release: name.toLowerCase(),
      namespace,
      values: [],
      flags,
    } as const;
    return {
      specs: isLibrary ? [] : [spec],
      namespace,
      folder,
      host: HOSTS.unguarded,
      charts: [chart],
      isGenerator: isLibrary,
    };
  };
  const marks = filesAt(tree, [inFolder(folder, CHART_FILE)]);
  const paths = tree.under(folder);
  return {
    path: folder,
    marks,
    claims: filesAt(tree, paths),
    ...leadsOf(filesAt(tree, paths.filter(isManifestPath))),
    plan,
  };
}

/** The declarations of one folder are applied together, unless two have one name. Each file is then for another cluster. */
function looseRoots({ tree, namespace }: Repository, folder: string, paths: readonly string[]): Root[] {
  const fileAt = (path: string): TreeFile => tree.files.get(path) as TreeFile;
  const declaring = paths.filter((path) => declares(fileAt(path)));
  const ids = declaring.flatMap((path) => declarationsIn(fileAt(path)).map(({ id }) => id));
  const areApart = unique(ids).length < ids.length || declaring.some((path) => mayDeclare(fileAt(path), DECLARING));
  const isShared = (path: string): boolean =>
    !declaring.includes(path) && (hasControllerText(fileAt(path)) || hasText(fileAt(path), DATA));
  const groups = areApart ? declaring.map((path) => [path, [path]] as const) : [[folder, declaring] as const];
  return (declaring.length > 0 ? groups : []).map(([path, own]) => {
    const files = tree.pick([...own, ...paths.filter(isShared)]);
    const plan: Plan = { specs: [{ renderer: 'texts', files }], namespace, host: HOSTS.unguarded, isGenerator: true };
    const marks = own.map(fileAt);
    return { path, marks, claims: marks, ...leadsOf(marks), plan: () => Promise.resolve(plan) };
  });
}

export const isShownFrom = (folder: string, path: string): boolean =>
  !/(^|\/)\./.test(posix.relative(`/${folder}`, `/${path}`));

/** In the folder: each chart, each kustomization that no other includes, and the declarations that none holds. */
export function findRoots(repository: Repository, start: string): Root[] {
  const { tree, namespace } = repository;
  const isShown = (path: string): boolean => isShownFrom(start, path);
  const charts: string[] = [];
  const folders: string[] = [];
  const visit = (folder: string): void => {
    if (tree.files.has(inFolder(folder, CHART_FILE)) && !kustomizationIn(tree, folder)) return void charts.push(folder);
    folders.push(folder);
    for (const each of tree.entries(folder)) if (tree.isFolder(each) && isShown(each)) visit(each);
  };
  visit(start);
  // A Flux Kustomization in a file of that name is no kustomization file.
  const isBuilt = (folder: string): boolean => {
    const file = tree.files.get(kustomizationIn(tree, folder) ?? '');
    return file !== undefined && declarationsIn(file).length === 0;
  };
  const builds = folders.filter(isBuilt).map((folder) => ({ folder, ...kustomizeInputs(tree, folder) }));
  const byFolder = new Map(builds.map((each) => [each.folder, each]));
  // Of two that include each other, each is still a root.
  const included = new Set(
    builds.flatMap(({ folder, kustomizations }) =>
      [...kustomizations.keys()].filter((other) => !byFolder.get(other)?.kustomizations.has(folder)),
    ),
  );
  const tops = builds.filter(
    ({ folder, kustomizations }) => !included.has(folder) && kustomizations.get(folder)?.kind !== 'Component',
  );
  const used = new Set(builds.flatMap(({ paths }) => [...paths]));
  const hasOwnCharts = (folder: string): boolean =>
    builds.some((each) => isUnder(each.folder, folder) && each.kustomizations.get(each.folder)?.helmCharts);
  const loose = folders
    .flatMap((folder) => tree.entries(folder))
    .filter((path) => tree.files.has(path) && isManifestPath(path) && isShown(path) && !used.has(path));
  return [
    ...tops.map(({ folder, paths }): Root => ({
      path: folder,
      marks: filesAt(tree, [kustomizationIn(tree, folder) as string]),
      claims: filesAt(tree, paths),
      ...leadsOf(filesAt(tree, [...paths].filter(isManifestPath))),
      plan: async () => ({
        ...(await planBuild(repository.supplies, tree, folder, { capabilities: repository.capabilities })),
        namespace,
        folder,
        host: HOSTS.unguarded,
        isGuardedIfLocked: true,
      }),
    })),
    ...charts.filter((folder) => !hasOwnCharts(folder)).map((folder) => chartRoot(repository, folder)),
    ...[...groupBy(loose, folderOf)].flatMap(([folder, paths]) => looseRoots(repository, folder, paths)),
  ];
}
