// Where several subcharts fit one dependency, Helm takes any of them: it goes through them in the order of a Go map.
// The first by name is the likeliest, so it is most probably the one that is deployed.
import { flatMap, memoize, unique } from '../collections.ts';
import { ifLegible } from '../errors.ts';
import { renderJson } from '../manifests/render.ts';
import { withValue, type Path } from '../manifests/value.ts';
import { inFolder, isUnder, Tree, TreeFile } from '../render/tree.ts';
import { CHART_FILE, describeChart, fieldsIn } from './chart.ts';
import { fits } from './store.ts';

interface Subchart {
  folder: string;
  name: string;
  version: string;
}

/** A dependency, and the subcharts that fit it in the order of their folders. */
interface Choice {
  name: string;
  range: string;
  /** Where the range is written. */
  file: string;
  path: Path;
  candidates: readonly Subchart[];
}

function subchartsOf(chart: Tree, parent: string): Subchart[] {
  return chart
    .entries(inFolder(parent, 'charts'))
    .filter((folder) => !/\/[_.][^/]*$/.test(folder))
    .flatMap((folder) => ifLegible(() => ({ folder, ...describeChart(chart, folder) })) ?? []);
}

function choicesAt(chart: Tree, folder: string): Choice[] {
  const subcharts = subchartsOf(chart, folder);
  const listedIn = (file: string): Choice[] =>
    fieldsIn(chart, file)
      .key('dependencies')
      .items()
      .map((each, index) => {
        const [name, range] = [each.key('name').string() ?? '', String(each.key('version').numberOrString() ?? '')];
        const candidates = subcharts.filter((one) => one.name === name && fits(range, one.version));
        return { name, range, file, path: ['dependencies', index, 'version'], candidates };
      });
  const hasNamesakes = unique(subcharts.map(({ name }) => name)).length < subcharts.length;
  const files = hasNamesakes ? [CHART_FILE, 'requirements.yaml'] : [];
  return [
    ...files.flatMap((file) => ifLegible(() => listedIn(inFolder(folder, file))) ?? []),
    ...flatMap(subcharts, (each) => choicesAt(chart, each.folder)),
  ];
}

const choicesIn = memoize((chart: Tree) => choicesAt(chart, ''));

/** The chart with only the likeliest subchart for each dependency, so that every render gives the same objects. */
export const withoutRivals = memoize((chart: Tree): Tree => {
  const choices = choicesIn(chart);
  const taken = choices.map(({ candidates }) => candidates[0]);
  const pinned = choices.reduce((all, { file, path, candidates: [first, ...rivals] }) => {
    // A rival that another dependency takes has to stay.
    if (!rivals.some((each) => taken.includes(each))) return all;
    const text = renderJson(withValue(fieldsIn(all, file).value, path, first?.version));
    return all.with(new Tree([[file, TreeFile.of(text)]]));
  }, chart);
  const spare = choices.flatMap(({ candidates }) => candidates.filter((each) => !taken.includes(each)));
  return spare.length === 0 ? pinned : pinned.filter((path) => !spare.some(({ folder }) => isUnder(folder, path)));
});

/** For a host that runs Helm itself, and so may render another subchart than `withoutRivals` leaves. */
export function describeRivals(chart: Tree): string[] {
  // Packaging rewrites Chart.yaml, so that file does not tell a folder from its own archive.
  const contentOf = ({ folder, version }: Subchart): string =>
    JSON.stringify([version, chart.subtree(folder).filter((path) => !path.endsWith(CHART_FILE))]);
  const open = choicesIn(chart).filter(({ candidates }) => unique(candidates.map(contentOf)).length > 1);
  return unique(
    open.map(({ name, range, candidates }) => {
      const versions = candidates.map(({ version }) => version).join(', ');
      return `Its chart holds ${candidates.length} copies of ${name} that fit ${range}: ${versions}. Helm takes one at random, and only the first was checked.`;
    }),
  );
}
