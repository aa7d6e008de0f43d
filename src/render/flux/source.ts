import { constants, existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import ignore from 'ignore';
import { MARKER_FILE, readMarker } from '../marker.ts';

const IGNORE_FILE = '.sourceignore';
const ALWAYS_IGNORED = '.gitignore .gitmodules .gitattributes'.split(' ');
/** Flux drops these only from a source with no patterns of its own. */
const IGNORED_BY_DEFAULT = [
  '*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip',
  '.github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml',
  'codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml',
].flatMap((line) => line.split(' '));

interface Pattern {
  keeps: boolean;
  matches: (path: string) => boolean;
}

/** One matcher a line: unlike Git, Flux lets `!` bring back a file whose folder is ignored. */
function toPatterns(lines: readonly string[], folder = ''): Pattern[] {
  return lines
    .filter((line) => line.trim() !== '' && !line.startsWith('#'))
    .map((line) => {
      const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(line.replace(/^!/, ''));
      return {
        keeps: line.startsWith('!'),
        matches: (path) => path.startsWith(folder) && matcher.ignores(path.slice(folder.length)),
      };
    });
}

/** Regular files, a folder's own before those below it. Flux leaves links out. */
async function listFiles(root: string, folder = ''): Promise<string[]> {
  const here = join(root, folder);
  // An artifact from an earlier run is in the work tree, but not in the repository.
  if (folder !== '' && existsSync(join(here, MARKER_FILE)) && (await readMarker(here))?.wraps === undefined) return [];
  const entries = (await readdir(here, { withFileTypes: true })).filter(({ name }) => name !== '.git');
  let files = entries.filter((entry) => entry.isFile()).map(({ name }) => folder + name);
  for (const entry of entries) {
    if (entry.isDirectory()) files = files.concat(await listFiles(root, `${folder}${entry.name}/`));
  }
  return files;
}

/** Copies what source-controller would put into its artifact. */
export async function copySource(root: string, copy: string, specIgnore = ''): Promise<void> {
  const files = await listFiles(root);
  const own: Pattern[] = [];
  for (const file of files.filter((path) => path.split('/').at(-1) === IGNORE_FILE)) {
    const lines = (await readFile(join(root, file), 'utf8')).split(/\r?\n/);
    own.push(...toPatterns(lines, file.slice(0, -IGNORE_FILE.length)));
  }
  own.push(...toPatterns(specIgnore.split(/\r?\n/)));
  const patterns = [...toPatterns(ALWAYS_IGNORED), ...(own.length > 0 ? own : toPatterns(IGNORED_BY_DEFAULT))];
  await mkdir(copy, { recursive: true });
  for (const file of files) {
    if (patterns.findLast(({ matches }) => matches(file))?.keeps === false) continue;
    await mkdir(dirname(join(copy, file)), { recursive: true });
    await copyFile(join(root, file), join(copy, file), constants.COPYFILE_FICLONE);
  }
}
