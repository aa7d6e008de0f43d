import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, normalize, resolve, sep } from 'node:path';
import { CannotRun } from '../../errors.ts';
import { isWithin, realPath } from '../../files.ts';

function nearest(folder: string, isIt: (folder: string) => boolean): string | undefined {
  if (isIt(folder)) return folder;
  return dirname(folder) === folder ? undefined : nearest(dirname(folder), isIt);
}

/** The copy of the repository that Argo CD made for this run. */
export class Repository {
  readonly root: string;
  /** The folder of the repository that the copy is of. With manifest-generate-paths that is not its top. */
  readonly start: string = '';
  readonly folder: string;

  /** Argo CD always sets `sourcePath`. Without it this is run by hand, perhaps in a checkout. */
  constructor(appFolder: string, sourcePath?: string) {
    this.folder = realpathSync(appFolder);
    const steps = normalize(sourcePath ?? '')
      .split(sep)
      .filter((each) => each !== '' && each !== '.');
    const isTop = (folder: string): boolean =>
      sourcePath === undefined ? existsSync(join(folder, '.git')) : realPath(join(folder, ...steps)) === this.folder;
    const top = nearest(this.folder, isTop);
    this.root = top ?? this.folder;
    if (top !== undefined) return;
    for (; basename(this.root) === steps.at(-1); steps.pop()) this.root = dirname(this.root);
    this.start = steps.join('/');
  }

  /** The real path of a file named relative to the application, or `undefined` if there is none. It must be in the repository. */
  find(name: string): string | undefined {
    const path = resolve(this.folder, name);
    const outside = new CannotRun(
      `${name}: this must be a file in the repository, named relative to the application's folder`,
    );
    if (isAbsolute(name) || name.includes('\0') || !isWithin(this.root, path)) throw outside;
    if (!existsSync(path)) {
      // A link that leads nowhere gets the same answer as one that leads outside.
      if (
        existsSync(dirname(path)) &&
        lstatSync(dirname(path)).isDirectory() &&
        lstatSync(path, { throwIfNoEntry: false })
      )
        throw outside;
      return undefined;
    }
    const real = realpathSync(path);
    if (!isWithin(this.root, real)) throw outside;
    return real;
  }
}
