import { deepStrictEqual } from 'node:assert';
import * as assert from 'uvu/assert';
import { fieldsOf, nameOf, readObjects, requireObjects } from '../../src/kubernetes/objects.ts';
import { parseSource, readDocuments } from '../../src/manifests/documents.ts';
import { placeOf } from '../../src/manifests/field.ts';
import { LIMITS } from '../../src/manifests/limits.ts';
import { hasPlaceholder, mayEqual } from '../../src/manifests/placeholders.ts';
import { printManifests } from '../../src/manifests/print.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('reading');

const valueOf = (text) => readDocuments({ name: 'stdin', text })[0].value;
const read = (text) => readObjects({ name: 'stdin', text }, 'default');
const yaml = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
const json = (name, indent) =>
  JSON.stringify(
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { a: '{"b":1}{"c":2} }{' } },
    null,
    indent,
  );
const crlf = (text) => text.replaceAll('\n', '\r\n');
const [A, B] = [yaml('a'), yaml('b')];

test('types scalars as kubectl 1.34 does', () => {
  for (const [expected, ...texts] of [
    [true, 'yes', 'on', 'y', 'Y', 'TRUE'],
    [false, 'no', 'Off', 'n'],
    [null, '', '~', 'NULL'],
    [493, '0755', '0o755', '0x1ED', '+493', '4_93', '!!int "493"'],
    [-3, '-0b11'],
    [8, '08', '8.', '.8e1'],
    [9007199254740993n, '9007199254740993'],
    [1e21, '1e21', '1000000000000000000000'],
    ['yes', '"yes"', '!!str yes'],
    ['hi', '!!binary aGk='],
  ]) {
    for (const text of texts) assert.is(valueOf(`v: ${text}`).v, expected, text);
  }
  for (const text of ['1:30', '2024-01-01', 'e1', '.', '12e4567', '=', '<<', 'yEs', '1.2.3', '0x', '0o8', '_1', '._5'])
    assert.is(valueOf(`v: ${text}`).v, text);
});

// Each row holds the objects a and b. The number is the line of b's name.
for (const [title, text, line] of [
  ['a plain stream', `${A}---\n${B}`, 9],
  ['no final newline', `${A}---\n${B.trimEnd()}`, 9],
  ['CRLF', crlf(`${A}---\n${B}`), 9],
  ['empty documents', `---\n---\n# c\n${A}---\n\n---\nnull\n---\n${B}---`, 16],
  ['comments on markers', `--- # c ---\n${A}... # c ---\n--- # c\n${B}`, 11],
  ['comments right after markers', `---# c\n${A}---#c\n${B}---#`, 10],
  ['a comment right after a marker, with CRLF and a mark', crlf(`${A}---# c\n\uFEFF${B}`), 9],
  ['no-break spaces after markers', `${A}---\xA0\n--- \xA0# c\n${B}`, 10],
  ['what only kubectl allows', `${A}---\nx: |# c\n  a\ny: [-, "\\'"]\nz:\n>\n  a\n"${B.replace(':', '":')}`, 15],
  ['directives', `# c\n%YAML 1.1\n---\n${A}...\n%YAML 1.2\n---\n${B}`, 14],
  ['a long comment above a directive', `${'# c\n'.repeat(2000)}%YAML 1.1\n---\n${A}---\n${B}`, 2011],
  ['marks after separators', crlf(`\uFEFF${A}--- # c\n\uFEFF${B}`), 9],
  ['marks before separators', `\uFEFF---\n${A}\uFEFF---\n${B}`, 10],
  ['markers inside values', `${A}data:\n  a: |\n    ---\n    ...\n---b: c\n---\n${B}`, 14],
  ['JSON lines', `${json('a')}\n${json('b')}\n`, 2],
  ['JSON with nothing between', json('a') + json('b'), 1],
  ['pretty JSON with CRLF and marks', crlf(`\uFEFF${json('a', 2)}\n\uFEFF${json('b', '\t')}`), 15],
  ['JSON between separators', `${json('a')}\n---\n${json('b')}`, 3],
  ['nested Lists', `kind: List\nitems:\n- ${json('a')}\n- kind: List\n  items:\n  - ${json('b')}\n`, 6],
  ['a typed list', 'apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\n', 5],
  ['shallow brackets and quotes', `${A}x:\n  y: [\n1,\n"a\nb"]\n---\nx: [\n1]\n${B}`, 16],
]) {
  test(`reads ${title} and gives the same bytes back`, () => {
    const objects = read(text);
    assert.equal(objects.map(nameOf), ['ConfigMap/a', 'ConfigMap/b']);
    assert.is(placeOf(objects[1].origin, ['metadata', 'name']).line, line);
    assert.is(sync(text).output, text);
  });
}

test('refuses a JSON stream inside YAML, of which kubectl would drop all but the first', () => {
  assert.throws(() => read(`${A}---\n${json('b')}\n${json('c')}\n`), /stdin:7: broken YAML/);
});

test("an error that follows something in kubectl's dialect has the column as written", () => {
  const message = (escape) => () => read(`${A}x: ["${escape}", "\\q"]\n`);
  for (const escape of ['\\n', "\\'"])
    assert.throws(message(escape), /stdin:5: broken YAML at column 13: unknown escape/);
});

test("reads a document again only so often for kubectl's dialect", () => {
  const text = (count) => `v: "${"\\'".repeat(count)}"`;
  assert.is(valueOf(text(LIMITS.respellings)).v, "'".repeat(LIMITS.respellings));
  assert.throws(() => valueOf(text(LIMITS.respellings + 1)), /stdin:1: broken YAML at column \d+: unknown escape/);
});

test('a kind whose name ends in List is an object unless it has items', () => {
  assert.equal(read(A.replace('ConfigMap', 'AllowList')).map(nameOf), ['AllowList/a']);
  assert.equal(read('apiVersion: v1\nkind: List\nitems: []\n'), []);
});

test('resolves aliases and merge keys', () => {
  const { alias, merged } = valueOf(
    'a: &a {k: 1, l: 1}\nb: &b {l: 2, m: 2}\nalias: *a\nmerged: {<<: [*a, *b], k: 3}\n',
  );
  assert.equal(
    [alias, merged],
    [
      { k: 1, l: 1 },
      { k: 3, l: 1, m: 2 },
    ],
  );
});

test('warns of a merge that kubectl and kustomize read differently', () => {
  const base = `${A}x: &x {k: a}\nz: &z {<<: *x}\ndata:\n`;
  assert.match(sync(`${base}  k: b\n  <<: [*z]\n`).report, 'The << on line 9');
  assert.equal(sync(`${base}  l: b\n  <<: *z\n  k: b\n`).said('duplicate'), []);
});

test('the last of a repeated key counts, with a warning', () => {
  const result = sync(`${A}  name: b\nkind: ConfigMap\n`);
  assert.equal(result.said('duplicate'), ['warning ConfigMap/b']);
  assert.match(result.report, 'Line 5 repeats a key');
  assert.ok(result.unchanged);
});

test('warns of a repeated object', () => {
  assert.equal(sync(`${A}---\n${A}`).said('duplicate'), ['warning ConfigMap/a']);
});

test('keys that JavaScript objects have already are ordinary keys', () => {
  const [object] = read(`${A}  labels: {__proto__: a, constructor: b}\n__proto__: {spec: c}\n`);
  deepStrictEqual(
    [...object.labels],
    [
      ['__proto__', 'a'],
      ['constructor', 'b'],
    ],
  );
  for (const key of ['spec', 'toString']) assert.is(fieldsOf(object).key(key).present, false);
});

test('a placeholder or ciphertext may stand for any type', () => {
  const [object] = read(`${A}a: \${COUNT:=1}\nb: ENC[AES256_GCM,data:MQ==,type:int]\nc: $\${COUNT}\nsops: {mac: x}\n`);
  assert.equal(
    ['a', 'b'].map((key) => fieldsOf(object).key(key).number()),
    [undefined, undefined],
  );
  assert.throws(() => fieldsOf(object).key('c').number(), /stdin:7: ConfigMap\/a: c must be a number/);
  assert.ok(object.encrypted);
  assert.equal(['${A}', '$${A}', '$A', '$(A)', '${1}'].map(hasPlaceholder), [true, false, false, false, false]);
});

test('tells whether a substitution could make two values equal', () => {
  for (const [a, b, expected] of [
    ['a', 'a', true],
    ['a', 'b', false],
    ['${X}', 'a', true],
    ['${X:=b}', 'a', true],
    ['web-${X}', 'web-1', true],
    ['web-${X}', 'db-1', false],
    ['${X}-web', '1-db', false],
    ['a${X}a', 'a', false],
    ['web-${X}', '${Y}-1', true],
    ['web-${X}', 'db-${Y}', false],
    ['${X}', '${X}-canary', false],
    ['${X}-${Y}', '${X}-a', true],
    ['$${X}', 'a', false],
    ['ENC[AES256_GCM,data:YQ==]', 'a', true],
  ]) {
    assert.equal([mayEqual(a, b), mayEqual(b, a)], [expected, expected], `${a} and ${b}`);
  }
});

for (const [title, texts, expected] of [
  ['YAML', [A.trimEnd(), `\uFEFF${B}`], `${A}---\n${B}`],
  ['YAML that has a separator', [A, `---\n${B}`], `${A}---\n${B}`],
  ['YAML that has a comment right after its separator', [A, `---# c\n${B}`], `${A}---# c\n${B}`],
  ['CRLF', [crlf(A), crlf(B)], crlf(`${A}---\n${B}`)],
  ['YAML with a directive', [A, `%YAML 1.1\n---\n${B}`], `${A}...\n%YAML 1.1\n---\n${B}`],
  ['JSON', [json('a'), `\uFEFF${json('b')}\n${json('c')}`], `${json('a')}\n${json('b')}\n${json('c')}`],
  ['a JSON stream and YAML', [`${json('c')}\n${json('d')}\n`, A], `${json('c')}\n---\n${json('d')}\n---\n${A}`],
]) {
  test(`joins files of ${title}`, () => {
    const sources = texts.map((text, index) => parseSource({ name: `${index}.yaml`, text }));
    assert.is(printManifests(sources), expected);
    assert.equal(read(expected).map(nameOf), sources.flatMap((each) => requireObjects(each, 'default')).map(nameOf));
  });
}
