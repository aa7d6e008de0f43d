import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, normalize, relative, resolve, sep } from 'node:path';
import { CannotRun } from '../../errors.ts';

/** The copy of the repository that Argo CD made for this run. */
export class Repository {
  private readonly root: string;
  readonly folder: string;

  constructor(appFolder: string, sourcePath = '') {
    this.folder = this.root = realpathSync(appFolder);
    // With manifest-generate-paths the copy starts below the repository's top, so only steps that match are climbed.
    for (const step of normalize(sourcePath)
      .split(sep)
      .filter((each) => each !== '' && each !== '.')
      .reverse()) {
      if (basename(this.root) !== step) break;
      this.root = dirname(this.root);
    }
  }

  /** The real path of a file named relative to the application, or `undefined` if there is none. It must be in the repository. */
  find(name: string): string | undefined {
    const path = resolve(this.folder, name);
    const outside = new CannotRun(
      `${name}: this must be a file in the repository, named relative to the application's folder`,
    );
    if (isAbsolute(name) || name.includes('\0') || !this.holds(path)) throw outside;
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
    if (!this.holds(real)) throw outside;
    return real;
  }

  private holds(path: string): boolean {
    return relative(this.root, path).split(sep)[0] !== '..';
  }
}
