import ignore from 'ignore';
import { sortBy } from '../../collections.ts';
import { MARKER_FILE, markerIn } from '../marker.ts';
import { folderOf, isUnder, type Tree } from '../tree.ts';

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

/** What source-controller would put into its artifact. It leaves links out. */
export function asArtifact(tree: Tree, specIgnore = ''): Tree {
  const named = (name: string): string[] => [...tree.files.keys()].filter((path) => path.split('/').at(-1) === name);
  // An artifact from an earlier run is in the work tree, but not in the repository.
  const earlier = named(MARKER_FILE)
    .map(folderOf)
    .filter((folder) => folder !== '' && markerIn(tree, folder)?.wraps === undefined);
  // A folder's own patterns come before those of the folders below it.
  const own = sortBy(named(IGNORE_FILE), folderOf).flatMap((path) =>
    toPatterns(tree.files.get(path)?.bytes.toString().split(/\r?\n/) ?? [], path.slice(0, -IGNORE_FILE.length)),
  );
  own.push(...toPatterns(specIgnore.split(/\r?\n/)));
  const patterns = [...toPatterns(ALWAYS_IGNORED), ...(own.length > 0 ? own : toPatterns(IGNORED_BY_DEFAULT))];
  return tree.filter(
    (path, { target }) =>
      !target &&
      !earlier.some((folder) => isUnder(folder, path)) &&
      patterns.findLast(({ matches }) => matches(path))?.keeps !== false,
  );
}
