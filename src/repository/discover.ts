import { posix } from 'node:path';
import { cached, sortBy } from '../collections.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import { isUnder } from '../render/tree.ts';
import { IN_CLUSTER } from './argocd/clusters.ts';
import type { Repository } from './repository.ts';
import { findRoots, type Root } from './roots.ts';
import { filesHeldBy, walk, type Found } from './walk.ts';

export interface Cluster {
  name: string;
  /** Nothing declares its one application, so it stands for no real cluster. */
  isNominal: boolean;
  applications: Found[];
}

interface Walked {
  root: Root;
  top: Found;
  declared: Found[];
  /** The names of the files that those read or claim. */
  reached: ReadonlySet<string | undefined>;
}

async function walkFrom(root: Root, repository: Repository): Promise<Walked> {
  const [top, ...declared] = (await walk(root, repository)) as [Found, ...Found[]];
  const files = declared.flatMap(filesHeldBy);
  return { root, top, declared, reached: new Set(files.map(({ name }) => name)) };
}

const reaches = ({ reached }: Walked, { marks }: Root): boolean => marks.some(({ name }) => reached.has(name));

/** Roots that no other points at go first, so that few are walked which then turn out to be part of another. */
async function walkRoots(roots: readonly Root[], repository: Repository): Promise<Walked[]> {
  const walked: Walked[] = [];
  for (let left = roots; left.length > 0;) {
    const leading = left.filter(({ mayLead }) => mayLead);
    const isPointedAt = (root: Root): boolean =>
      leading.some((other) => other !== root && other.pointsAt.some((path) => path !== '' && isUnder(path, root.path)));
    const first = leading.filter((root) => !isPointedAt(root));
    const wave = first.length > 0 ? first : leading.length > 0 ? leading.slice(0, 1) : left;
    const done = await Promise.all(wave.map((root) => walkFrom(root, repository)));
    walked.push(...done);
    const leaders = done.filter(({ declared }) => declared.length > 0);
    left = left.filter((root) => !wave.includes(root) && !leaders.some((each) => reaches(each, root)));
  }
  const leaders = walked.filter(({ declared }) => declared.length > 0);
  const isPartOf = (one: Walked, other: Walked): boolean =>
    one !== other &&
    reaches(other, one.root) &&
    (!reaches(one, other.root) || walked.indexOf(other) < walked.indexOf(one));
  return walked.filter((one) => !leaders.some((other) => isPartOf(one, other)));
}

/** The repository's clusters, and the applications of each. */
export async function discover(repository: Repository, folder: string): Promise<Cluster[]> {
  const walked = sortBy(await walkRoots(findRoots(repository, folder), repository), ({ root }) => root.path);
  const clusters = new Map<string, Cluster>();
  const fluxHomes: string[] = [];
  for (const each of walked) {
    const { root, top, declared } = each;
    const isArgos = declared.some(
      ({ parent, declaration }) =>
        parent?.name === top.name && groupOf(declaration?.apiVersion ?? '') === 'argoproj.io',
    );
    const own = posix.basename(root.path) === 'flux-system' ? posix.dirname(root.path) : top.name;
    const isOwnApplication = declared.length === 0 || !reaches(each, root);
    const members = isOwnApplication ? [top, ...declared] : declared;
    for (const place of new Set(members.map(({ cluster }) => cluster))) {
      const applications = members.filter(({ cluster }) => cluster === place);
      // Two roots that declare the same application cannot be for one cluster.
      const fits = (name: string): boolean => {
        const taken = new Set(clusters.get(name)?.applications.map((one) => one.name));
        return !applications.some((one) => taken.has(one.name));
      };
      const above = declared.length > 0 ? fluxHomes.filter((home) => own.startsWith(`${home}/`)) : [];
      const wanted = place || (isArgos ? IN_CLUSTER.name : own);
      const name = [...(place || isArgos ? [] : above), wanted].find(fits) ?? `${wanted} of ${top.name}`;
      if (place === '' && !isArgos && declared.length > 0) fluxHomes.push(name);
      const cluster = cached(clusters, name, () => ({ name, isNominal: true, applications: [] }));
      cluster.applications.push(...applications);
      cluster.isNominal &&= declared.length === 0;
    }
  }
  return [...clusters.values()];
}
