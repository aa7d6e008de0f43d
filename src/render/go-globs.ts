// Patterns as Argo CD's and Helm's Go libraries read them. JavaScript's differ on {a}, (a), ./ and **/.
import { CannotRun } from '../errors.ts';
import { escapeRegExp } from '../globs.ts';
import { inFolder, type TreeView } from './tree.ts';

export const isGlob = (text: string): boolean => /[*?[]/.test(text);

interface Dialect {
  /** `*` and `?` match `/` too. */
  crossesFolders?: boolean;
  hasBraces?: boolean;
  /** The characters that turn a class round, as in `[!a]`. */
  negators: string;
}

export function goGlob(pattern: string, { crossesFolders, hasBraces, negators }: Dialect): (text: string) => boolean {
  const any = crossesFolders ? '.' : '[^/]';
  let depth = 0;
  const source = pattern.replace(/\\.|\*+|\[(?:\\.|[^\]\\])+\]|./gs, (token) => {
    if (token.startsWith('*')) return `${any}*`;
    if (token === '?') return any;
    if (token.startsWith('['))
      return token
        .replace(/^\[([!^])/, (_, mark: string) => (negators.includes(mark) ? '[^' : `[\\${mark}`))
        .replace(/\\(\w)/g, '$1');
    if (!hasBraces || !(token === '{' || (depth > 0 && ',}'.includes(token)))) return escapeRegExp(token.slice(-1));
    if (token === ',') return '|';
    depth += token === '{' ? 1 : -1;
    return token === '{' ? '(?:' : ')';
  });
  try {
    const expression = new RegExp(`^${source}$`, 's');
    return (text) => expression.test(text);
  } catch {
    throw new CannotRun(`${pattern} is no valid pattern`);
  }
}

/** The files and folders that match, step by step, so that with `**` a folder's own come before those below it. */
export function expandGlob(tree: TreeView, pattern: string): string[] {
  const below = (path: string): string[] => [path, ...tree.entries(path).flatMap(below)];
  return pattern.split('/').reduce(
    (folders, step) => {
      if (step === '**') return folders.flatMap(below);
      if (!/[*?[{\\]/.test(step))
        return folders
          .map((each) => inFolder(each, step))
          .filter((path) => tree.files.has(path) || tree.isFolder(path));
      const matches = goGlob(step, { hasBraces: true, negators: '!^' });
      return folders.flatMap((each) =>
        tree.entries(each).filter((path) => matches(path.slice(inFolder(each, '').length))),
      );
    },
    [''],
  );
}
