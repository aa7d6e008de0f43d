// Helm applies a chart's .helmignore to its folder, and not to what is in an archive there. Since archives are
// unpacked before Helm sees them, it is applied here first.
import { posix } from 'node:path';
import { goGlob } from '../render/go-globs.ts';
import { folderOf, type Tree } from '../render/tree.ts';

const IGNORE_FILE = '.helmignore';
const ALWAYS = 'templates/.?*';

type Rule = (path: string, isFolder: boolean) => boolean;

/** In Helm, `!` ignores all that the pattern does not match. */
function ruleOf(line: string): Rule {
  const [isNegated, isForFolders] = [line.startsWith('!'), line.endsWith('/')];
  const pattern = line.replace(/^!/, '').replace(/\/$/, '');
  const matches = goGlob(pattern.replace(/^\//, ''), { negators: '^' });
  return (path, isFolder) =>
    isNegated !== ((isFolder || !isForFolders) && matches(pattern.includes('/') ? path : posix.basename(path)));
}

function ignoredBy(chart: Tree): (path: string) => boolean {
  const lines = (chart.files.get(IGNORE_FILE)?.bytes.toString() ?? '').split('\n').map((line) => line.trim());
  const rules = [...lines.filter((line) => line !== '' && !line.startsWith('#')), ALWAYS].map(ruleOf);
  const isIgnored = (path: string, isFolder: boolean): boolean =>
    path !== '' && (rules.some((rule) => rule(path, isFolder)) || isIgnored(folderOf(path), true));
  return (path) => isIgnored(path, false);
}

export function withoutIgnored(chart: Tree): Tree {
  const isIgnored = ignoredBy(chart);
  return chart.filter((path) => !isIgnored(path));
}

/** Templates can read the file, so it goes only where it would hide files of dependencies that were added since. */
export function withSpentIgnoreFile(chart: Tree): Tree {
  const hidesMore = chart.files.has(IGNORE_FILE) && [...chart.files.keys()].some(ignoredBy(chart));
  return hidesMore ? chart.filter((path) => path !== IGNORE_FILE) : chart;
}
