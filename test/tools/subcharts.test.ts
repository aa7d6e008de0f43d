import assert from 'node:assert/strict';
import { remarksOnRivals } from '../../src/charts/rivals.ts';
import { helmTemplate } from '../../src/render/helm-template.ts';
import { Tree } from '../../src/render/tree.ts';
import { fromYaml, object, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';
import { findHelm } from '../support/tools.ts';

const at = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`charts/${folder}/${path}`, text]));
/** Its one object is named by the name that it is rendered under, and by `mark`. */
const chart = (name, version, { dependencies = [], mark = version } = {}) => ({
  'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name, version, dependencies }),
  'templates/a.yaml': toYaml(object('v1', 'ConfigMap', 'NAME')).replace('NAME', `{{ .Chart.Name }}-${mark}`),
});
const VERSIONS = Array.from({ length: 16 }, (_, index) => `1.${index + 10}.0`);
/** Helm by itself would take the first of so many only now and then. */
const MANY = Object.assign({}, ...VERSIONS.map((version) => at(`db-${version}`, chart('db', version))));
const shop = (dependencies, subcharts = MANY) => ({ ...chart('shop', '1.0.0', { dependencies }), ...subcharts });
const ANY = { name: 'db', version: '1.x' };

for (const major of [3, 4]) {
  const test = suite(`subcharts under Helm ${major}`);
  const rendered = async (files) => {
    const spec = { chart: Tree.of(files), release: 'shop', namespace: 'shop', values: [], flags: [] };
    const { text } = await helmTemplate(spec, await findHelm(major));
    return fromYaml(text)
      .map(({ metadata }) => metadata.name)
      .sort();
  };

  test('of those that fit a dependency, the first is rendered, at any depth and in either file', async () => {
    assert.deepEqual(await rendered(shop([ANY])), ['db-1.10.0', 'shop-1.0.0']);
    const top = { ...chart('top', '1.0.0'), ...at('shop', shop([ANY])) };
    assert.deepEqual(await rendered(top), ['db-1.10.0', 'shop-1.0.0', 'top-1.0.0']);
    const old = { ...shop([]), 'requirements.yaml': JSON.stringify({ dependencies: [ANY] }) };
    assert.deepEqual(await rendered(old), ['db-1.10.0', 'shop-1.0.0']);
  });

  test('copies of one version are no exception', async () => {
    const copies = VERSIONS.map((mark) => at(`db-${mark}`, chart('db', '1.0.0', { mark })));
    assert.deepEqual(await rendered(shop([ANY], Object.assign({}, ...copies))), ['db-1.10.0', 'shop-1.0.0']);
  });

  test('those that other dependencies ask for stay, and the range still gets the first', async () => {
    const others = VERSIONS.slice(1).map((version, index) => ({ name: 'db', version, alias: `as${index}` }));
    const expected = ['db-1.10.0', 'shop-1.0.0', ...others.map(({ alias, version }) => `${alias}-${version}`)];
    assert.deepEqual(await rendered(shop([ANY, ...others])), expected.sort());
  });

  test('one that fits no dependency is rendered as Helm does, and one that Helm passes over is not chosen', async () => {
    const subcharts = { ...MANY, ...at('_db', chart('db', '1.0.0')), ...at('a', chart('db', '2.0.0')) };
    const names = await rendered(shop([{ ...ANY, alias: 'one' }], subcharts));
    assert.deepEqual(names, ['db-2.0.0', 'one-1.10.0', 'shop-1.0.0']);
  });

  test("of copies that no dependency asks for, the last one's templates get the first one's values", async () => {
    const copies = VERSIONS.map((version, index) =>
      at(`db-${version}`, {
        ...chart('db', version, { mark: `${version}-{{ .Values.from }}` }),
        'values.yaml': `from: v${index}\n`,
        ...at('deep', chart('deep', version)),
        ...(index === 0 && {
          'templates/old.yaml': chart('', '', { mark: 'only-{{ .Chart.Version }}' })['templates/a.yaml'],
        }),
      }),
    );
    for (const dependencies of [[], [{ name: 'db' }], [{ name: 'db', version: '2.x' }]])
      assert.deepEqual(await rendered(shop(dependencies, Object.assign({}, ...copies))), [
        'db-1.25.0-v0',
        'db-only-1.10.0',
        'deep-1.25.0',
        'shop-1.0.0',
      ]);
  });

  test('a range that is not understood leaves the copies as they are', async () => {
    const two = { ...at('a', chart('db', '1.0.0')), ...at('b', chart('db', '1.0.0')) };
    assert.deepEqual(await rendered(shop([{ name: 'db', version: '!=2.0.0' }], two)), ['db-1.0.0', 'shop-1.0.0']);
  });
}

const test = suite('subcharts that Helm picks at random');
const saidOf = (dependency, ...copies) =>
  remarksOnRivals([
    { files: Tree.of(shop([dependency], Object.assign({}, ...copies.map((each, index) => at(index, each))))) },
  ]).map(({ message }) => message);

test("are said only where they differ, and could take each other's place", () => {
  const first = chart('db', '1.0.0');
  assert.match(saidOf(ANY, first, chart('db', '1.2.0')).join(), /copies of db: charts\/0, charts\/1\. .*the first/);
  assert.equal(saidOf(ANY, first, chart('db', '1.0.0', { mark: 'stale' })).length, 1);
  assert.deepEqual(saidOf(ANY, first, { ...first, 'Chart.yaml': 'name: db\nversion: 1.0.0\n' }), []);
  for (const other of [chart('db', '2.0.0'), chart('db', '1.2.0-rc.1'), chart('cache', '1.0.0'), { 'Chart.yaml': '[' }])
    assert.deepEqual(saidOf(ANY, first, other), []);
  assert.match(saidOf({ name: 'db' }, first, chart('db', '1.2.0')).join(), /the last one's templates/);
});
