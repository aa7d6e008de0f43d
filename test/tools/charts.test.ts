import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { CREDENTIALS, packaged, serveCharts } from '../support/chart-servers.ts';
import { folderWith, run } from '../support/cli.ts';
import {
  application,
  change,
  fluxCluster,
  fluxSource,
  helmRelease,
  repository,
  SINCE,
  survey,
} from '../support/repository.ts';
import { suite } from '../support/suite.ts';
import { findHelm, toolPath } from '../support/tools.ts';

const test = suite('charts from elsewhere');
const LABELS = { '1.0.0': 'old', '1.1.0': 'old', '2.0.0': 'new' };

const fromRepository = (url, version, more = {}) =>
  fluxCluster('prod', [
    fluxSource('HelmRepository', 'far', { url, ...more }, 'data'),
    helmRelease('db', {
      chart: { spec: { chart: 'db', version, sourceRef: { kind: 'HelmRepository', name: 'far' } } },
    }),
  ]);
const fromRegistry = (host, ref) =>
  fluxCluster('prod', [
    fluxSource('OCIRepository', 'far', { url: `oci://${host}/charts/db`, insecure: true, ref }, 'data'),
    helmRelease('db', { chartRef: { kind: 'OCIRepository', name: 'far' } }),
  ]);
const envFor = async (major) => ({
  HOME: folderWith(),
  PATH: join(await findHelm(major), '..') + delimiter + toolPath(),
});

for (const major of [3, 4]) {
  test(`Helm ${major}: a new version that changes a selector is refused, from each kind of source`, async () => {
    const [{ host, digest }, env] = [await serveCharts(LABELS), await envFor(major)];
    const url = `http://${host}`;
    const umbrella = (version) => ({
      'top/Chart.yaml': `apiVersion: v2\nname: top\nversion: 0.1.0\ndependencies:\n- name: db\n  repository: ${url}\n  version: ${version}\n`,
    });
    for (const filesFor of [
      (version) => fromRepository(url, version),
      (version) => fromRepository(`oci://${host}/charts`, version, { type: 'oci', insecure: true }),
      (tag) => fromRegistry(host, { tag }),
      (version) => fromRegistry(host, { digest: digest(version) }),
      (version) => fromRegistry(host, { semver: `~${version}` }),
      (targetRevision) => ({ 'argo/db.yaml': application('db', { repoURL: url, chart: 'db', targetRevision }) }),
      (version) => ({
        'top/kustomization.yaml': `helmCharts: [{name: db, repo: "${url}", version: ${version}, releaseName: db}]\n`,
      }),
      (targetRevision) => {
        const parameters = [{ name: 'chart', string: JSON.stringify({ repoURL: url, chart: 'db', targetRevision }) }];
        return {
          'db/README.md': 'db',
          'argo/db.yaml': application('db', { path: 'db', plugin: { name: 'syncguard', parameters } }),
        };
      },
      umbrella,
    ]) {
      const report = await survey(
        repository(filesFor('1.0.0'), filesFor('2.0.0')),
        [...SINCE, '--charts', folderWith()],
        env,
      );
      assert.deepEqual([report.said('immutable-selector').length, report.said('not-rendered')], [1, []], report.text);
    }
  });

  test(`Helm ${major}: the user's own credentials are used`, async () => {
    const [{ host }, env] = [await serveCharts(LABELS, { isPrivate: true }), await envFor(major)];
    const repositories = [fromRepository(`http://${host}/`, '1.0.0'), fromRegistry(host, { tag: '1.0.0' })].map(
      (each) => repository(each),
    );
    const unseen = () =>
      Promise.all(
        repositories.map(async (cwd) => (await survey(cwd, ['--charts', folderWith()], env)).coverage.notSeen),
      );
    assert.deepEqual(await unseen(), [1, 1]);
    await run(
      await findHelm(major),
      ['repo', 'add', 'mine', `http://${host}`, '--username=user', '--password=hunter2'],
      { env },
    );
    change(env.HOME, {
      '.config/helm/registry/config.json': JSON.stringify({ auths: { [host]: { auth: CREDENTIALS } } }),
    });
    assert.deepEqual(await unseen(), [0, 0]);
  });
}

test('a version is downloaded once, and a range is asked for each time and said', async () => {
  const [{ host, requests }, charts] = [await serveCharts(LABELS), folderWith()];
  const asks = async (version, ...args) => {
    requests.length = 0;
    const report = await survey(repository(fromRepository(`http://${host}`, version)), ['--charts', charts, ...args]);
    return [
      requests.length > 0,
      report.applications.find(({ name }) => name.endsWith('/db')).charts,
      report.first('not-compared')?.message.match(/as .* here/)[0],
    ];
  };
  assert.deepEqual(await asks('1.0.0', '--offline'), [false, undefined, undefined]);
  assert.deepEqual(await asks('1.0.0'), [true, ['db 1.0.0'], undefined]);
  assert.deepEqual(await asks('1.0.0'), [false, ['db 1.0.0'], undefined]);
  assert.deepEqual(await asks('>=1.0.0, <2', '--offline'), [
    false,
    ['db 1.0.0'],
    'as >=1.0.0, <2, which is 1.0.0 here',
  ]);
  assert.deepEqual(await asks('1.x'), [true, ['db 1.1.0'], 'as 1.x, which is 1.1.0 here']);
  assert.deepEqual(
    readdirSync(charts).filter((file) => file.endsWith('.tgz')),
    ['db-1.0.0.tgz', 'db-1.1.0.tgz'],
  );
});

test("a chart that was put into the folder by hand is used, and another repository's download is not", async () => {
  const [one, other] = [await serveCharts({ '1.0.0': 'old' }), await serveCharts({ '1.0.0': 'new' })];
  const [from, to] = [one, other].map(({ host }) => fromRepository(`http://${host}`, '1.0.0'));
  const [cwd, charts] = [repository(from, to), folderWith()];
  await survey(repository(from), ['--charts', charts]);
  for (const args of [[], ['--offline']])
    assert.equal((await survey(cwd, [...SINCE, '--charts', charts, ...args])).status, 1);
  const given = change(folderWith(), { 'db-1.0.0.tgz': await packaged('1.0.0', 'old') });
  assert.equal((await survey(cwd, ['--charts', given, '--offline'])).coverage.notSeen, 0);
});

test('a version that the repository lacks fails the check, and one that cannot be reached does not', async () => {
  const [open, closed] = [await serveCharts(LABELS), await serveCharts(LABELS, { isPrivate: true })];
  const cwd = repository(fromRepository(`http://${open.host}`, '1.0.0'));
  for (const [files, severity] of [
    [fromRepository(`http://${open.host}`, '9.0.0'), 'error'],
    [fromRegistry(open.host, { tag: '9.0.0' }), 'error'],
    [fromRepository(`http://user:wrong-word@${closed.host}`, '1.0.0'), 'warning'],
    [fromRepository(`file://${cwd}`, '1.0.0'), 'warning'],
  ]) {
    const report = await survey(change(cwd, files), [...SINCE, '--charts', folderWith()]);
    assert.deepEqual(report.said('not-rendered'), [`${severity} db`], report.text);
    assert.doesNotMatch(report.text, /wrong-word/);
  }
});

test('a damaged chart is named', async () => {
  const charts = folderWith({ 'db-1.0.0.tgz': 'not an archive' });
  const report = await survey(repository(fromRepository('https://charts.example.com', '1.0.0')), [
    '--charts',
    charts,
    '--offline',
  ]);
  assert.match(report.first('not-rendered').message, /db-1.0.0.tgz: cannot unpack it/);
});
