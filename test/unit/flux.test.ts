import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { replaceFolder, staleFiles } from '../../src/hosts/overlay/folder.ts';
import { withSpec } from '../../src/render/flux/build.ts';
import { BadSubstitution, substitute } from '../../src/render/flux/envsubst.ts';
import { asArtifact } from '../../src/render/flux/source.ts';
import { withMarker } from '../../src/render/marker.ts';
import { listFolder, treeOf } from '../../src/render/read-tree.ts';
import { folderWith, syncguard, writeFiles } from '../support/cli.ts';
import { object, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('Flux, without kustomize');
const values = new Map(Object.entries({ ENV: 'prod', P: 'a/b/c', EMPTY: '' }));

for (const [text, expected] of Object.entries({
  '${ENV} $ENV $${ENV} $$ $$${ENV}': 'prod $ENV ${ENV} $ $prod',
  '${NO:=d} ${EMPTY:-d} ${ENV=d} ${ENV:+d} ${NO:=${ENV}-x}': 'd d prod prod prod-x',
  '${ENV^} ${ENV^^} ${#ENV} ${ENV:1:2} ${ENV:2}': 'Prod PROD 4 ro od',
  '${P#*/} ${P##*/} ${P%/*} ${P%%/*}': 'b/c c a/b a',
  '${ENV/r/X} ${P//\\//_} ${ENV/#pr/X} ${ENV/%od/X} ${ENV/r/}': 'pXod a_b_c Xod prX pod',
})) {
  test(`substitutes ${text}`, () => assert.is(substitute(text, { values, others: 'error' }), expected));
}

test('a variable that the cluster may set stays, default and all', () => {
  const text = '${NO} ${NO:=d} ${EMPTY:=${NO}}';
  assert.is(substitute(`${text} \${ENV:=\${NO}}`, { values, others: 'open' }), `${text} prod`);
});

test('rejects the expressions that Flux rejects', () => {
  for (const text of ['${NO}', '${ENV', '${}', '${a.b}', '${ENV-d}', '${ENV:=d', '${ENV/a}']) {
    assert.throws(
      () => substitute(text, { values, others: 'error' }),
      (error) => error instanceof BadSubstitution,
      text,
    );
  }
});

test('the spec overwrites the prefix, appends patches and merges images', () => {
  const file = { namePrefix: 'a-', patches: [{ path: 'p' }], images: [{ name: 'i', newName: 'j', digest: 'd' }] };
  const edited = withSpec(file, { namePrefix: 'b-', patches: [{ patch: 'q' }], images: [{ name: 'i', newTag: '2' }] });
  assert.equal(JSON.parse(JSON.stringify([edited.namePrefix, edited.patches, edited.images])), [
    'b-',
    [{ path: 'p' }, { patch: 'q' }],
    [{ name: 'i', newName: 'j', newTag: '2' }],
  ]);
});

function copied(source, ignore) {
  return [...asArtifact(treeOf(listFolder(source)), ignore).files.keys()]
    .filter((name) => name.endsWith('.yaml'))
    .sort();
}

test('the copy lacks links, earlier artifacts and what Flux ignores by default', async () => {
  const source = folderWith({ 'a.yaml': '', '.sops.yaml': '', '.github/ci.yaml': '', '.git/x.yaml': '' });
  symlinkSync('a.yaml', join(source, 'link.yaml'));
  await replaceFolder(join(source, 'out'), withMarker({ 'm.yaml': '' }));
  assert.equal(copied(source), ['a.yaml']);
});

test('ignore patterns replace the defaults, and can bring back part of an ignored folder', async () => {
  const files = ['a.yaml', 'x/b.yaml', 'x/y/c.yaml', 'x/y/d.yaml', 'x/y/.sops.yaml'].map((name) => [name, '']);
  const source = folderWith({ ...Object.fromEntries(files), '.sourceignore': '/*\n!/x/y/\n' });
  assert.equal(copied(source, 'd.yaml'), ['x/y/.sops.yaml', 'x/y/c.yaml']);
});

test('a generated folder is replaced whole, unless it holds a file of someone else', async () => {
  const parent = folderWith();
  const folder = join(parent, 'out');
  await replaceFolder(folder, withMarker({ 'old/a': '1' }));
  await replaceFolder(folder, withMarker({ b: '2\n' }));
  assert.equal([existsSync(join(folder, 'old')), readdirSync(parent)], [false, ['out']]);
  writeFiles(folder, { b: '2\r\n', mine: 'x' });
  assert.equal(await staleFiles(folder, withMarker({ b: '2\n' })), ['mine']);
  for (const each of [folder, folderWith({ mine: 'x' })]) {
    assert.match(await replaceFolder(each, withMarker({})).catch(String), 'holds mine');
    assert.is(readFileSync(join(each, 'mine'), 'utf8'), 'x');
  }
});

const kustomization = (name, spec = {}) => object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, { spec });

for (const [message, content, ...args] of [
  ['holds no Flux Kustomization', 'kind: Kustomization\nresources: [a.yaml]\n'],
  ['Pick one with --name: flux-system/a, flux-system/b', [kustomization('a'), kustomization('b')]],
  ['no Kustomization named c', kustomization('a'), '--name', 'c'],
  ['spec.postBuild.substitute.COUNT', kustomization('a', { postBuild: { substitute: { COUNT: 1 } } })],
  ['./missing, which is not a folder', kustomization('a', { path: '../../missing' })],
  ['must be a relative path inside the source', kustomization('a', { components: ['../outside'] })],
  ['--check goes with --overlay', kustomization('a'), '--check'],
]) {
  test(`cannot run: ${message}`, async () => {
    const files = { 'flux.yaml': toYaml(content) };
    const { status, stdout, stderr } = await syncguard(['flux', 'flux.yaml', '--source', '.', ...args], { files });
    assert.equal([status, stdout, stderr.trimEnd().split('\n').length], [2, '', 1]);
    assert.match(stderr, message);
  });
}
