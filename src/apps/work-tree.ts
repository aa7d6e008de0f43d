import { join } from 'node:path';
import { cached } from '../collections.ts';
import { CannotRun, orNothing, resultOrFailure } from '../errors.ts';
import { inScratch, isFolder, isWithin, realPath, relativePath } from '../files.ts';
import { listFolder, treeOf, type Listing } from '../render/read-tree.ts';
import { pathFrom, type Tree } from '../render/tree.ts';
import { commitOf, git } from './git.ts';

const SUBMODULE = '160000';

const entriesOf = (text: string): string[] => text.split('\0').filter(Boolean);

/** A repository's files, now and at other revisions. The work tree and its index are left alone. */
export class WorkTree {
  readonly tree: Tree;
  private readonly revisions = new Map<string, Promise<Tree>>();

  private constructor(
    readonly top: string,
    readonly isInGit: boolean,
    private readonly listing: Listing,
  ) {
    this.tree = treeOf(listing);
  }

  /** Of the repository that holds the folder: what Git tracks or does not ignore. Outside Git, all that is in the working directory, or in a folder elsewhere. */
  static async around(folder: string): Promise<WorkTree> {
    if (!isFolder(folder)) throw new CannotRun(`${folder} is not a folder`);
    const cwd = await resultOrFailure(() => git(['rev-parse', '--show-toplevel'], '', { cwd: folder }));
    const top = realPath(isWithin(realPath('.'), realPath(folder)) ? '.' : folder);
    if (cwd instanceof CannotRun) return new WorkTree(top, false, listFolder(top));
    const listed = await git(['ls-files', '-z', '--cached', '--others', '--exclude-standard'], 'cannot list files', {
      cwd,
    });
    // One that ends in a slash is another repository, which this one does not track.
    const paths = entriesOf(listed).filter((path) => !path.endsWith('/'));
    return new WorkTree(cwd, true, listFolder(cwd, paths));
  }

  /** `undefined` if it is outside. */
  pathOf(place: string): string | undefined {
    return pathFrom('', relativePath(this.top, realPath(place)));
  }

  async remotes(): Promise<string[]> {
    // As written, and as `insteadOf` rewrites them.
    const commands = [
      ['config', '--get-regexp', '^remote\\..*url$'],
      ['remote', '--verbose'],
    ];
    const texts = await Promise.all(commands.map((args) => git(args, '', { cwd: this.top }).catch(orNothing)));
    return texts.flat().flatMap((text) => text.split('\n').flatMap((line) => line.split(/\s/)[1] ?? []));
  }

  /** The branch that is checked out, and the default one of each remote. */
  async mainBranches(): Promise<string[]> {
    const format =
      '--format=%(if)%(symref)%(then)%(symref:lstrip=3)%(else)%(if)%(HEAD)%(then)%(refname:lstrip=2)%(end)%(end)';
    const text = await git(['for-each-ref', format, 'refs/heads', 'refs/remotes'], '', { cwd: this.top }).catch(
      orNothing,
    );
    return String(text).split('\n').filter(Boolean);
  }

  /** A file that is the same now is the very same one, so only those that differ are read from Git. */
  at(revision: string): Promise<Tree> {
    return cached(this.revisions, revision, async () => {
      if (!this.isInGit) throw new CannotRun(`${revision} is no revision here: this is not a Git repository`);
      const [cwd, problem] = [this.top, `cannot read ${revision}`];
      const commit = await commitOf(revision, cwd);
      const diff = [
        'diff',
        '--name-only',
        '-z',
        '--no-renames',
        '--no-relative',
        '--ignore-submodules=dirty',
        commit,
        '--',
      ];
      const [all, differing] = await Promise.all([
        git(['ls-tree', '-r', '-z', commit], problem, { cwd }),
        git(diff, problem, { cwd }),
      ]);
      const changed = new Set(entriesOf(differing));
      const listing: Listing = new Map();
      const wanted: string[] = [];
      for (const entry of entriesOf(all)) {
        const path = entry.slice(entry.indexOf('\t') + 1);
        const same = changed.has(path) ? [] : this.listing.has(path) ? [path] : this.tree.under(path);
        for (const each of same.filter((one) => this.listing.has(one))) listing.set(each, this.listing.get(each) ?? '');
        if (same.length === 0 && !entry.startsWith(SUBMODULE)) wanted.push(path);
      }
      return treeOf(new Map([...listing, ...(await this.checkOut(commit, wanted, problem))]));
    });
  }

  private async checkOut(commit: string, paths: readonly string[], problem: string): Promise<Listing> {
    if (paths.length === 0) return new Map();
    return inScratch(async (scratch) => {
      const options = { cwd: this.top, env: { GIT_INDEX_FILE: join(scratch, 'index') } };
      await git(['read-tree', commit], problem, options);
      const args = ['checkout-index', '--stdin', '-z', `--prefix=${scratch}/tree/`];
      await git(args, problem, { ...options, input: paths.join('\0') });
      const listing = listFolder(join(scratch, 'tree'), paths, this.top);
      // The copy is about to go.
      for (const file of listing.values()) if (typeof file !== 'string') await resultOrFailure(() => file.bytes);
      return listing;
    });
  }
}
