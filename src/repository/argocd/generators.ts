// The parameters that an ApplicationSet's generators give.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { groupBy } from '../../collections.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { globs } from '../../globs.ts';
import { matches, readLabelSelector } from '../../kubernetes/selectors/query.ts';
import { soleDocument, type Source } from '../../manifests/documents.ts';
import { Field } from '../../manifests/field.ts';
import {
  child,
  isMapping,
  leavesOf,
  merged,
  toJson,
  valueAt,
  withFieldsOf,
  without,
  type Mapping,
  type Value,
} from '../../manifests/value.ts';
import { folderOf, type TreeFile } from '../../render/tree.ts';
import type { Scope } from '../plan.ts';
import { IN_CLUSTER, registeredClusters } from './clusters.ts';
import { treeOfSource } from './source.ts';
import { fillAll, normalize, type Syntax } from './templates.ts';

export const MAX_APPLICATIONS = 10_000;

export interface Generation {
  syntax: Syntax;
  scope: Scope;
  /** What the generators could not give. */
  gaps: Set<string>;
  /** The files that they read. */
  files: TreeFile[];
}

/** `outer` holds what the first generator of a matrix gave. */
type Generator = (fields: Field, generation: Generation, outer: Mapping) => Mapping[] | Promise<Mapping[]>;

const fieldOf = (value: Value | undefined): Field => new Field(value, [], { document: 'its generator', path: [] }, '');
const flattened = (value: Value): Record<string, string> =>
  Object.fromEntries(leavesOf(value).map(([path, leaf]) => [path.join('.'), leaf]));
/** Go templates get parameters as they are, and the plain syntax gets dotted names. */
const asParameters = (value: Mapping, { syntax }: Generation): Mapping => (syntax.isGo ? value : flattened(value));

function isSelected(selector: Field, labels: Record<string, string> = {}): boolean {
  return matches(readLabelSelector(selector), new Map(Object.entries(labels)));
}

function mappingsIn(source: Source): Mapping[] {
  const items = [soleDocument(source)?.value ?? {}].flat();
  if (!items.every(isMapping)) throw new CannotRun(`${source.name}: expected a mapping, or a list of them`);
  return items;
}

async function withValues(all: Mapping[], fields: Field, generation: Generation, outer: Mapping): Promise<Mapping[]> {
  const values = fields.key('values').mapping();
  if (!values) return all;
  const filled = await fillAll(
    { values },
    all.map((each) => merged(each, outer) as Mapping),
    generation.syntax,
  );
  return all.map((each, index) => ({ ...each, ...asParameters(filled[index] ?? {}, generation) }));
}

const list: Generator = (fields, generation) => {
  const text = fields.key('elementsYaml').string();
  const written = fields.each('elements[]').map((each) => each.mapping() ?? {});
  return [...written, ...(text ? mappingsIn({ name: 'elementsYaml', text }) : [])].map((each) =>
    asParameters(each, generation),
  );
};

function pathParameters(
  folder: string,
  file: string | undefined,
  prefix: string | undefined,
  { syntax }: Generation,
): Mapping {
  const [path, basename] = [folder || '.', posix.basename(folder || '.')];
  const names = {
    basename,
    basenameNormalized: normalize(basename),
    filename: file,
    filenameNormalized: file && normalize(file),
  };
  const segments = path.split('/');
  const under = (value: Mapping): Mapping => (prefix ? { [prefix]: value } : value);
  if (syntax.isGo) return under({ path: { path, segments, ...names } });
  const steps = Object.fromEntries(segments.map((step, index) => [`path[${index}]`, step]));
  return { ...flattened(under({ path, ...steps })), ...flattened(under({ path: names })) };
}

const git: Generator = async (fields, generation, outer) => {
  const { repository } = generation.scope;
  const revision = String(fields.key('revision').numberOrString() ?? '');
  const tree = await treeOfSource(repository, fields.key('repoURL').string() ?? '', revision);
  const prefix = fields.key('pathParamPrefix').string();
  const picker = (
    key: string,
    matcher: (patterns: string[]) => (path: string) => boolean,
  ): ((path: string) => boolean) => {
    const [isIn, isOut] = [false, true].map((isExcluded) => {
      const entries = fields.each(`${key}[]`).filter((each) => (each.key('exclude').boolean() ?? false) === isExcluded);
      return matcher(entries.flatMap((each) => each.key('path').string() || []));
    });
    return (path) => isIn?.(path) === true && !isOut?.(path);
  };
  if (fields.key('directories').items().length > 0) {
    const isPicked = picker('directories', (patterns) =>
      picomatch(patterns, { noglobstar: true, nobrace: true, noext: true }),
    );
    const folders = [...tree.folders.keys()]
      .filter((each) => each !== '' && !/(^|\/)\./.test(each) && isPicked(each))
      .sort();
    return withValues(
      folders.map((each) => pathParameters(each, undefined, prefix, generation)),
      fields,
      generation,
      outer,
    );
  }
  // These are Git's patterns, in which * matches / too.
  const all = tree
    .under('')
    .filter(picker('files', globs))
    .flatMap((path) => {
      const file = tree.files.get(path) as TreeFile;
      generation.files.push(file);
      const place = pathParameters(folderOf(path), posix.basename(path), prefix, generation);
      return mappingsIn(file.source()).map((each) => ({ ...asParameters(each, generation), ...place }));
    });
  return withValues(all, fields, generation, outer);
};

const clusters: Generator = async (fields, generation, outer) => {
  const [known, selector] = [registeredClusters(generation.scope), fields.key('selector')];
  if (known.length === 0)
    generation.gaps.add(
      'no Secret in the repository registers a cluster. List them under repository.clusters in the config',
    );
  const isAll = readLabelSelector(selector).requirements.length === 0;
  const local = isAll && !known.some(({ server }) => server === IN_CLUSTER.server) ? [IN_CLUSTER] : [];
  const chosen: typeof known = [...known.filter(({ labels }) => isSelected(selector, labels)), ...local];
  const parameters = chosen.map(({ name, server, project = '', labels = {}, annotations = {} }) =>
    asParameters(
      { name, nameNormalized: normalize(name), server, project, metadata: { labels, annotations } },
      generation,
    ),
  );
  const all = await withValues(parameters, fields, generation, outer);
  return fields.key('flatList').boolean() ? [{ clusters: all }] : all;
};

const matrix: Generator = async (fields, generation) => {
  const [first, second, third] = fields.each('generators[]').map((each) => each.mapping());
  if (!first || !second || third) throw new CannotRun('a matrix takes two generators');
  const firsts = await generate(first, generation);
  // A generator fills in its own values, from both sets of parameters.
  const valuePaths = ['git', 'clusters'].map((kind) => [kind, 'values']).filter((path) => valueAt(second, path));
  const seconds = await fillAll(without(second, ...valuePaths), firsts, generation.syntax);
  const all: Mapping[] = [];
  for (const [index, outer] of firsts.entries()) {
    const generator = withFieldsOf(second, seconds[index], valuePaths);
    for (const inner of await generate(generator, generation, outer)) all.push(merged(inner, outer) as Mapping);
    if (all.length > MAX_APPLICATIONS)
      throw new CannotRun(`it makes more applications than the limit of ${MAX_APPLICATIONS}`);
  }
  return all;
};

const merge: Generator = async (fields, generation) => {
  const keys = fields.key('mergeKeys').strings();
  const keyOf = (parameters: Mapping): string => toJson(keys.map((key) => child(parameters, key) ?? null));
  const [base = [], ...others] = await Promise.all(
    fields.each('generators[]').map((each) => generate(each.mapping() ?? {}, generation)),
  );
  const overrides = groupBy(others.flat(), keyOf);
  return base.map((each) =>
    (overrides.get(keyOf(each)) ?? []).reduce((all, over) => merged(all, over) as Mapping, each),
  );
};

const GENERATORS = new Map(Object.entries({ list, git, clusters, matrix, merge }));

export const kindOf = (generator: Mapping): string => Object.keys(generator).find((key) => key !== 'selector') ?? '';

export async function generate(generator: Mapping, generation: Generation, outer: Mapping = {}): Promise<Mapping[]> {
  const [kind, fields] = [kindOf(generator), fieldOf(generator)];
  const run = GENERATORS.get(kind);
  if (!run) throw outOfSight(`its ${kind} generator asks something other than the repository`);
  const all = await run(fields.key(kind), generation, outer);
  return all.filter((each) => isSelected(fields.key('selector'), flattened(each)));
}
