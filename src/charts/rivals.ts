// Helm goes through a chart's subcharts in the order of a Go map, so among copies of one name it chooses at random.
// The order of their folders is by far the likeliest, and what that gives is most probably what is deployed.
import { flatMap, groupBy, memoize, unique } from '../collections.ts';
import { ifLegible } from '../errors.ts';
import { renderJson } from '../manifests/render.ts';
import { merged, withValue, type Path, type Value } from '../manifests/value.ts';
import { inFolder, isUnder, Tree, TreeFile } from '../render/tree.ts';
import { finding, type Finding, type Severity } from '../rules/rule.ts';
import { CHART_FILE, describeChart, fieldsIn, UNPACKED } from './chart.ts';
import { fits, rulesOut } from './store.ts';

interface Subchart {
  folder: string;
  name: string;
  version: string;
}

interface Dependency {
  name: string;
  range: string;
  /** Where the range is written. */
  file: string;
  path: Path;
}

/** Copies in the order of their folders. Helm takes one for a dependency, and without one lays them over each other. */
interface Rivals {
  copies: readonly Subchart[];
  dependency?: Dependency;
}

function subchartsOf(chart: Tree, parent: string): Subchart[] {
  return chart
    .entries(inFolder(parent, 'charts'))
    .filter((folder) => !/\/[_.][^/]*$/.test(folder))
    .flatMap((folder) => ifLegible(() => ({ folder, ...describeChart(chart, folder) })) ?? []);
}

function dependenciesAt(chart: Tree, folder: string): Dependency[] {
  return [CHART_FILE, 'requirements.yaml'].flatMap((name) => {
    const file = inFolder(folder, name);
    return fieldsIn(chart, file)
      .key('dependencies')
      .items()
      .map((each, index) => ({
        name: each.key('name').string() ?? '',
        range: String(each.key('version').numberOrString() ?? ''),
        file,
        path: ['dependencies', index, 'version'],
      }));
  });
}

function rivalsAmong(copies: readonly Subchart[], dependencies: readonly Dependency[]): Rivals[] {
  // Helm finds no copy for a dependency that has no version.
  const asked = dependencies.filter(({ name, range }) => name === copies[0]?.name && range !== '');
  const unasked = copies.filter(({ version }) => asked.every(({ range }) => rulesOut(range, version)));
  return [
    ...asked.map((dependency) => ({
      dependency,
      copies: copies.filter((each) => fits(dependency.range, each.version)),
    })),
    ...(unasked.length > 1 ? [{ copies: unasked }] : []),
  ];
}

function rivalsAt(chart: Tree, folder: string): Rivals[] {
  const subcharts = subchartsOf(chart, folder);
  const namesakes = [...groupBy(subcharts, ({ name }) => name).values()].filter((copies) => copies.length > 1);
  return [
    ...namesakes.flatMap((copies) => ifLegible(() => rivalsAmong(copies, dependenciesAt(chart, folder))) ?? []),
    ...flatMap(subcharts, (each) => rivalsAt(chart, each.folder)),
  ];
}

const rivalsIn = memoize((chart: Tree) => rivalsAt(chart, ''));

const withJson = (chart: Tree, file: string, value: Value | undefined): Tree =>
  chart.with(new Tree([[file, TreeFile.of(renderJson(value))]]));

const withoutAny = (chart: Tree, paths: readonly string[]): Tree =>
  paths.length === 0 ? chart : chart.filter((path) => !paths.some((each) => isUnder(each, path)));

/** Each dependency gets the first copy that fits. */
function withFirstTaken(chart: Tree, all: readonly Rivals[]): Tree {
  const taken = all.map(({ copies }) => copies[0]);
  const pinned = all.reduce((tree, { dependency, copies: [first, ...others] }) => {
    // A copy that another dependency takes has to stay.
    if (!dependency || !others.some((each) => taken.includes(each))) return tree;
    const { file, path } = dependency;
    return withJson(tree, file, withValue(fieldsIn(tree, file).value, path, first?.version));
  }, chart);
  const spare = all.flatMap(({ copies }) => copies.filter((each) => !taken.includes(each)));
  return withoutAny(
    pinned,
    spare.map(({ folder }) => folder),
  );
}

/** Of templates and subcharts that have one name the last counts, and of default values the first. */
function withOverlaid(chart: Tree, { copies }: Rivals): Tree {
  const partsOf = ({ folder }: Subchart): { name: string; path: string }[] => [
    ...['templates', 'crds']
      .flatMap((each) => chart.under(inFolder(folder, each)))
      .map((path) => ({ name: path.slice(folder.length), path })),
    ...subchartsOf(chart, folder).map(({ name, folder: path }) => ({ name, path })),
  ];
  const hidden = copies.flatMap((copy, index) => {
    const later = new Set(copies.slice(index + 1).flatMap((each) => partsOf(each).map(({ name }) => name)));
    return partsOf(copy).flatMap(({ name, path }) => (later.has(name) ? path : []));
  });
  const files = copies.filter(({ folder }) => chart.isFolder(folder)).map(({ folder }) => `${folder}/values.yaml`);
  const values = files.reduceRight<Value | undefined>((all, file) => merged(all, fieldsIn(chart, file).value), {});
  return files.reduce((tree, file) => withJson(tree, file, values), withoutAny(chart, hidden));
}

/** The chart as Helm most probably reads it, in a form that it can read in no other way. */
export const withoutRivals = memoize((chart: Tree): Tree => {
  const all = rivalsIn(chart);
  const chosen = withFirstTaken(
    chart,
    all.filter(({ dependency }) => dependency),
  );
  return all.filter(({ dependency }) => !dependency).reduce(withOverlaid, chosen);
});

function describeRivals(chart: Tree): string[] {
  // Packaging rewrites Chart.yaml, so that file does not tell a folder from its own archive.
  const contentOf = ({ folder, version }: Subchart): string =>
    JSON.stringify([version, chart.subtree(folder).filter((path) => !path.endsWith(CHART_FILE))]);
  const open = rivalsIn(chart).filter(({ copies }) => unique(copies.map(contentOf)).length > 1);
  return unique(
    open.map(({ copies, dependency }) => {
      const places = copies.map(({ folder }) => folder.replaceAll(`.tgz${UNPACKED}`, '.tgz')).join(', ');
      const likeliest = dependency ? 'the first' : "the last one's templates";
      return `Its chart holds several copies of ${copies[0]?.name}: ${places}. Helm chooses among them at random, and syncguard rendered only its likeliest choice, ${likeliest}.`;
    }),
  );
}

export function remarksOnRivals(charts: readonly { files: Tree }[] = [], severity: Severity = 'warning'): Finding[] {
  return charts
    .flatMap(({ files }) => describeRivals(files))
    .map((message) => finding('not-compared', severity, {}, message, 'Keep only the one that you want in charts/.'));
}
