// A plain folder, as Argo CD reads it.
// Unlike Argo CD 3.5.1, this leaves out a .json file that is no manifest, and reads a folder whose path is a link.
import { posix } from 'node:path';
import { CONFIG_FILE } from '../../config/settings.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { parseSource, type Document, type ParsedSource } from '../../manifests/documents.ts';
import { child, isMapping } from '../../manifests/value.ts';
import { goGlob } from '../go-globs.ts';
import type { Planned } from '../kustomize-plan.ts';
import type { Rendering } from '../renderers.ts';
import { fromUtf16, inFolder, type Tree, type TreeFile } from '../tree.ts';
import type { Place, Setting } from './setting.ts';

const SKIP_MARKER = '+argocd:skip-file-rendering';

/** Bytes that are no UTF-8 become U+FFFD, and a byte order mark goes. */
const textOf = ({ bytes }: TreeFile): string => fromUtf16(bytes) ?? new TextDecoder().decode(bytes);

export function planDirectory({ tree, folder }: Place, { sections }: Setting): Planned {
  const { recurse, include, exclude, disableExtensionFilter } = sections.directory ?? {};
  const matcher = (pattern: string): ((path: string) => boolean) =>
    goGlob(pattern, { crossesFolders: true, hasBraces: true, negators: '!' });
  const [isIncluded, isExcluded] = [matcher(include || '*'), matcher(exclude ?? '')];
  const filesIn = (parent: string): string[] =>
    tree.entries(parent).flatMap((path) => {
      if (tree.files.has(path)) return path;
      return recurse && tree.linkAt(path) === undefined ? filesIn(path) : [];
    });
  const files = tree.pick(filesIn(folder)).filter((whole, file) => {
    const path = whole.slice(inFolder(folder, '').length);
    const isManifest = disableExtensionFilter === true || /\.(ya?ml|json|jsonnet)$/.test(path);
    return isManifest && isIncluded(path) && !isExcluded(path) && !textOf(file).includes(SKIP_MARKER);
  });
  const program = [...files.files].find(([path]) => path.endsWith('.jsonnet'));
  if (program) throw outOfSight(`${program[1].name ?? program[0]} is Jsonnet, which is not evaluated`);
  return { specs: [{ renderer: 'directory', files }] };
}

function requireJsonObject(name: string, text: string): void {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // The parser's message quotes the text, which may be a Secret's.
  }
  if (!isMapping(value)) throw new CannotRun(`${name}: Argo CD takes exactly one JSON object in a .json file`);
}

/** A file is passed over only if it does not start with an object and does not look like a manifest either. */
function manifestsIn(path: string, file: TreeFile): ParsedSource[] {
  const [name, text] = [file.name ?? path, textOf(file)];
  const isJson = path.endsWith('.json');
  const marks = isJson ? ['"apiVersion"', '"metadata"'] : ['apiVersion:', 'kind:', 'metadata:'];
  const looksLikeOne = marks.every((mark) => text.includes(mark));
  if (isJson) requireJsonObject(name, text);
  try {
    const source = parseSource({ name, text });
    const first = source.documents.find(({ value }) => value !== null);
    const isOwn = posix.basename(path) === CONFIG_FILE || child(first?.value, 'lockVersion') !== undefined;
    const kind = child(first?.value, 'kind');
    const isKept = first && ((typeof kind === 'string' && kind) || (looksLikeOne && !isOwn));
    return isKept ? [source] : [];
  } catch (error) {
    if (error instanceof CannotRun && !looksLikeOne && !isJson) return [];
    throw error;
  }
}

/** Argo CD would try to apply it, and fail. */
function isKustomization({ value }: Document): boolean {
  const apiVersion = child(value, 'apiVersion');
  return typeof apiVersion === 'string' && apiVersion.startsWith('kustomize.config.k8s.io/');
}

export function renderDirectory({ files }: { files: Tree }): Promise<Rendering> {
  const sources = [...files.files].flatMap(([path, file]) => manifestsIn(path, file));
  const stray = sources.find(({ documents }) => documents.some(isKustomization));
  if (stray)
    throw new CannotRun(
      `${stray.name}: a plain folder cannot hold a kustomization. Leave it out with directory.exclude`,
    );
  return Promise.resolve({ sources });
}
