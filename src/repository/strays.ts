// Workloads in files that no application reads.
import { unique } from '../collections.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import type { Tree, TreeFile } from '../render/tree.ts';
import { some } from '../rules/phrases.ts';
import { finding, type Finding } from '../rules/rule.ts';
import type { Cluster } from './discover.ts';
import { isShownFrom } from './roots.ts';
import { filesHeldBy } from './walk.ts';
import { hasText, isManifestPath, kindsIn, writtenIn } from './written.ts';

const WORKLOAD_TEXT = kindsIn(unique([...WORKLOAD_KINDS.keys()].map((type) => type.split('.')[0])).join('|'));

/** Something out of sight may deploy them. With an earlier tree, only those that the change touches count. */
export function describeStrays(tree: Tree, folder: string, clusters: readonly Cluster[], earlier?: Tree): Finding[] {
  const found = clusters.flatMap(({ applications }) => applications);
  const files = found.flatMap(filesHeldBy);
  const read = new Set(files.map(({ name }) => name));
  const strays = tree.under(folder).flatMap((path) => {
    const [file, before] = [tree.files.get(path) as TreeFile, earlier?.files.get(path)];
    if (!isManifestPath(path) || read.has(file.name) || before === file || !isShownFrom(folder, path)) return [];
    const isStray = hasText(file, WORKLOAD_TEXT) && writtenIn(file).some(({ type }) => WORKLOAD_KINDS.has(type));
    return isStray && before?.toJSON() !== file.toJSON() ? (file.name ?? path) : [];
  });
  if (strays.length === 0) return [];
  const message = `The workloads in ${some(unique(strays), String)} were not checked: no application that was found reads them.`;
  const remedy = `If they are deployed, ${folder === '' ? '' : 'check the whole repository, or '}name their folders to "syncguard check" without --recursive.`;
  return [finding('not-compared', earlier ? 'warning' : 'note', {}, message, remedy)];
}
