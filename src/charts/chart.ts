import { memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { Field } from '../manifests/field.ts';
import { mappingIn } from '../render/kustomization-file.ts';
import { inFolder, type Tree, type TreeFile } from '../render/tree.ts';

export const CHART_FILE = 'Chart.yaml';
/** Ends the name of the folder that takes an archive's place. */
export const UNPACKED = '.d';

/** One of the chart's own YAML files. */
export function fieldsIn(chart: Tree, path: string): Field {
  const file = chart.files.get(path);
  return new Field(file && mappingIn(file), [], { document: file?.name ?? path, path: [] }, '');
}

export function describeChart(chart: Tree, folder = ''): { name: string; version: string; isLibrary: boolean } {
  const path = inFolder(folder, CHART_FILE);
  if (!chart.files.has(path)) throw new CannotRun(`the chart has no ${CHART_FILE}`);
  const fields = fieldsIn(chart, path);
  const text = (key: string): string => String(fields.key(key).numberOrString() ?? '');
  return { name: text('name'), version: text('version'), isLibrary: text('type') === 'library' };
}

const refersOutside = memoize(({ bytes }: TreeFile): boolean => {
  let isFound = false;
  try {
    JSON.parse(bytes.toString(), (key, value: unknown) => {
      const isReference = /^\$(ref|dynamicRef|recursiveRef|schema)$/.test(key) && typeof value === 'string';
      isFound ||= isReference && !/^(#|https?:\/\/json-schema\.org\/)/.test(value);
      return value;
    });
  } catch {
    return true;
  }
  return isFound;
});

const isSchema = (path: string): boolean => /^(charts\/[^/]+\/)*values\.schema\.json$/.test(path);

/** Helm would fetch what a schema refers to, from the network or from any file. */
export const withoutOpenSchemas = memoize((chart: Tree) =>
  chart.filter((path, file) => !isSchema(path) || !refersOutside(file)),
);

/** For values that are not all known, which a schema would reject. */
export const withoutSchemas = memoize((chart: Tree) => chart.filter((path) => !isSchema(path)));
