import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { Document, isCollection, isScalar, parse, visit } from 'yaml';
import { itemOf, readDocuments } from '../../src/manifests/documents.ts';
import { editDocument } from '../../src/manifests/edit.ts';
import { LIMITS } from '../../src/manifests/limits.ts';
import { parseChunk } from '../../src/manifests/parse.ts';
import { lineOf } from '../../src/manifests/positions.ts';
import { isMapping, valueAt, withValue } from '../../src/manifests/value.ts';
import { fromYaml, NAME, object, operator, toYaml } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('editing');

/** Sets each path to its value, and checks that the new text means just that. */
function edit(text, ...changes) {
  const [document] = readDocuments({ name: 'stdin', text });
  const wanted = changes.reduce((root, [path, value]) => withValue(root, path, value), document.value);
  const edited = editDocument(document, wanted);
  deepStrictEqual(parseChunk({ ...document, text: edited }).value, wanted, edited);
  return edited;
}

// Each row sets m.k to v.
for (const [title, before, after] of [
  ['a block map', 'm:\n  a: 0644\nz: 1\n', 'm:\n  a: 0644\n  k: v\nz: 1\n'],
  ['a wide indent', 'm:\n     a: b\n', 'm:\n     a: b\n     k: v\n'],
  ['an indented document', '  m:\n   a: b\n', '  m:\n   a: b\n   k: v\n'],
  ['CRLF', 'm:\r\n  a: b # c\r\nz: 1\r\n', 'm:\r\n  a: b # c\r\n  k: v\r\nz: 1\r\n'],
  ['no final newline', 'm:\n  a: b', 'm:\n  a: b\n  k: v'],
  ['comments', '# 1\nm: # 2\n  # 3\n  a: b # 4\n# 5\n', '# 1\nm: # 2\n  # 3\n  a: b # 4\n  k: v\n# 5\n'],
  ['markers', '--- # c\nm:\n  a: b\n...\n', '--- # c\nm:\n  a: b\n  k: v\n...\n'],
  ['a directive', '%YAML 1.1\n---\nm:\n  a: b\n', '%YAML 1.1\n---\nm:\n  a: b\n  k: v\n'],
  ['wide characters', 'é: 😀\nm:\n  a: 😀\n', 'é: 😀\nm:\n  a: 😀\n  k: v\n'],
  ['a missing map', 'a: b\n', 'a: b\nm:\n  k: v\n'],
  ['an empty value', 'm:\nz: 1\n', 'm: {k: v}\nz: 1\n'],
  ['an empty value with a comment', 'm: # c\nz: 1\n', 'm: {k: v} # c\nz: 1\n'],
  ['an empty last value', 'm:\n  a:\n\n# c\nz: 1\n', 'm:\n  a:\n  k: v\n\n# c\nz: 1\n'],
  ['null', 'm: null\n', 'm: {k: v}\n'],
  ['a tagged null', 'm: !!null\nz: 1\n', 'm: {k: v}\nz: 1\n'],
  ['a tagged number', 'm:\n  k: !!int 1\n', 'm:\n  k: v\n'],
  ['an empty map', 'm: {} # c\n', 'm: {k: v} # c\n'],
  ['brackets', 'm: { a: b }\n', 'm: { a: b, k: v }\n'],
  ['a trailing comma', 'm: {\n  a: b, # c\n}\n', 'm: {\n  a: b,\n  k: v, # c\n}\n'],
  ['a key with no value in brackets', 'm: {a}\n', 'm: {a, k: v}\n'],
  ['an empty value in brackets', 'm: {a: }\n', 'm: {a: , k: v}\n'],
  ['a commented empty value in brackets', 'm: {a: # c\n  }\n', 'm: {a: , k: v # c\n  }\n'],
  ['shallow brackets', 'm:\n  a: [\n  1,\n  2\n]\nz: 1\n', 'm:\n  a: [\n  1,\n  2\n]\n  k: v\nz: 1\n'],
  ['a shallow map', 'm: {\na: b\n}\n', 'm: {\na: b,\nk: v\n}\n'],
  ['shallow single quotes', "m:\n  a: 'b\n  c: d'\n", "m:\n  a: 'b\n  c: d'\n  k: v\n"],
  ['shallow quotes', 'm:\n  a: "b\nc"\nz: 1\n', 'm:\n  a: "b\nc"\n  k: v\nz: 1\n'],
  ['a folded plain value', 'm:\n  a: b\n    c\n', 'm:\n  a: b\n    c\n  k: v\n'],
  ['a last list', 'm:\n  a:\n  - b\n  - c: d\n', 'm:\n  a:\n  - b\n  - c: d\n  k: v\n'],
  ['a last block scalar', 'm:\n  a: |+\n    b\n\nz: 1\n', 'm:\n  k: v\n  a: |+\n    b\n\nz: 1\n'],
  ['a replaced block scalar', 'm:\n  k: |\n    b\nz: 1\n', 'm:\n  k: v\nz: 1\n'],
  ['a quoted key', 'm:\n  "k": \'old\' # c\n', 'm:\n  "k": v # c\n'],
  ['an explicit key', 'm:\n  ? a\n  : b\n', 'm:\n  ? a\n  : b\n  k: v\n'],
  ['a repeated key', 'm: {a: b}\nm: {c: d}\n', 'm: {a: b}\nm: {c: d, k: v}\n'],
  ['an alias', 'a: &x {b: c}\nm: *x\n', 'a: &x {b: c}\nm: {b: c, k: v}\n'],
  ['an anchor', 'm: &x\n  b: c\nz: *x\n', 'm: &x\n  b: c\n  k: v\nz: {b: c}\n'],
  ['an anchor on a value', 'm:\n  k: &x old\nz: *x\n', 'm:\n  k: &x v\nz: old\n'],
  ['an anchor on a first key', 'm:\n  &x a: b\n', 'm:\n  &x a: b\n  k: v\n'],
  ['a reused anchor name', 'm: &x {}\na: &x 1\nz: *x\n', 'm: &x {k: v}\na: &x 1\nz: *x\n'],
  ['a merged anchor', 'm: &x {b: c}\nz:\n  <<: *x\n', 'm: &x {b: c, k: v}\nz:\n  <<: {b: c}\n'],
  ['a merged key', 'a: &x {k: old}\nm:\n  <<: *x\n', 'a: &x {k: old}\nm:\n  <<: *x\n  k: v\n'],
  [
    'a merged key above a block scalar',
    'a: &x {k: old}\nm:\n  <<: *x\n  b: |\n    c\n',
    'a: &x {k: old}\nm:\n  <<: *x\n  k: v\n  b: |\n    c\n',
  ],
  [
    'an anchor on values that need care',
    'm: &x {b: 9007199254740993, c: 0644, d: "1", e: "<<"}\nz: *x\n',
    'm: &x {b: 9007199254740993, c: 0644, d: "1", e: "<<", k: v}\nz: {b: 9007199254740993, c: 420, d: "1", e: "<<"}\n',
  ],
  ['minified JSON', '{"m":{"a":1.0}}', '{"m":{"a":1.0, "k": "v"}}'],
  [
    'JSON with tabs and CRLF',
    '{\r\n\t"m": {\r\n\t\t"a": 1\r\n\t}\r\n}',
    '{\r\n\t"m": {\r\n\t\t"a": 1,\r\n\t\t"k": "v"\r\n\t}\r\n}',
  ],
  ['JSON null', '{"m":null}', '{"m":{"k": "v"}}'],
]) {
  test(`sets a key in ${title}`, () => assert.is(edit(before, [['m', 'k'], 'v']), after));
}

test('quotes what some reader would take for another type', () => {
  for (const value of [
    'yes',
    'n',
    'Off',
    'null',
    '',
    '0644',
    '1.0',
    '12e4567',
    'e1',
    '1:30',
    '=',
    '<<',
    'a: b',
    '${X}',
  ])
    assert.is(edit('a: b\n', [[value], value]), `a: b\n"${value}": "${value}"\n`);
});

test('escapes line breaks of every kind', () => {
  assert.is(edit('a: b\n', [['k'], '\n\u0085\u2028']), 'a: b\nk: "\\n\\u0085\\u2028"\n');
  assert.is(edit('{"a": 1}', [['k'], '\n\u0085\u2028']), '{"a": 1, "k": "\\n\\u0085\\u2028"}');
});

test('adds keys that JavaScript objects have already', () => {
  assert.is(
    edit('a: b\n', [['__proto__'], 'c'], [['constructor', 'k'], 'd']),
    'a: b\n"__proto__": c\nconstructor:\n  k: d\n',
  );
});

test('edits a map in a list, and a map and its parent at one place', () => {
  assert.is(
    edit('l:\n-   m:\n        a: b\n', [['l', 0, 'k'], 'v'], [['l', 0, 'm', 'k'], 'w']),
    'l:\n-   m:\n        a: b\n        k: w\n    k: v\n',
  );
});

const word = fc.constantFrom('a', 'b', 'yes', '0644', '', 'x y', 'a: #b', 'l1\nl2\n', 'l1\n\n', ' é😀', '${X}', '---');
const key = fc.constantFrom('a', 'b', 'c', 'on', 'x/y.z', '80', 'toString', '__proto__');
const mapOf = (item, minLength = 0) =>
  fc.array(fc.tuple(key, item), { minLength, maxLength: 3 }).map((entries) => Object.fromEntries(entries));
const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(word, fc.constantFrom(null, true, 7)),
    mapOf(tie('value')),
    mapOf(tie('value'), 1),
    fc.array(tie('value'), { maxLength: 2 }).map((items) => [...items]),
  ),
}));
const anyStyle = fc.record({
  indent: fc.integer({ min: 2, max: 5 }),
  indentSeq: fc.boolean(),
  flowCollectionPadding: fc.boolean(),
  lineWidth: fc.constantFrom(0, 20),
  nullStr: fc.constantFrom('null', '~', ''),
  newline: fc.constantFrom('\n', '\r\n'),
  dice: fc.array(fc.nat(11), { minLength: 7, maxLength: 13 }),
});

function write(value, { dice, newline, ...options }) {
  const document = new Document(value, { version: '1.1' });
  let turn = 0;
  visit(document, {
    Value: (place, node) => {
      const die = dice[turn++ % dice.length];
      if (die < 2 && isCollection(node)) node.flow = true;
      if (die < 3 && isScalar(node) && typeof node.value === 'string')
        node.type = die ? 'QUOTE_DOUBLE' : 'QUOTE_SINGLE';
      if (place === 'key') return;
      if (die === 3) node.comment = ` note ${turn}.`;
      if (die === 4) node.commentBefore = ` note ${turn}.`;
      if (die === 5) node.spaceBefore = true;
    },
  });
  return document.toString(options).replaceAll('\n', newline);
}

function pathsIn(value, path = []) {
  const steps = Array.isArray(value) ? [...value.keys()] : isMapping(value) ? Object.keys(value) : [];
  return [path, ...steps.flatMap((step) => pathsIn(value[step], [...path, step]))];
}

/** One branch is there twice, so it is written as an anchor and an alias. */
const anyText = fc
  .tuple(mapOf(anyValue, 1), anyValue, anyStyle)
  .map(([root, shared, style]) => write({ first: shared, ...root, again: shared, last: root.a ?? 1 }, style));
const RUNS = { seed: 1, numRuns: 400, includeErrorInReport: true };
const readWhole = (text) => readDocuments({ name: 'stdin', text })[0].value;
/** The writer has faults of its own with comments in odd places. */
function isWellFormed(text) {
  try {
    deepStrictEqual(readWhole(text), parse(text, { logLevel: 'error' }));
    return true;
  } catch {
    return false;
  }
}

test('any change in any style reads back as planned, also with another parser', () => {
  const changes = fc.array(fc.tuple(fc.nat(), fc.option(key), anyValue), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(anyText, changes, (text, picks) => {
      fc.pre(isWellFormed(text));
      let wanted = readWhole(text);
      const steps = picks.map(([pick, newKey, value]) => {
        const paths = pathsIn(wanted).slice(1);
        const path = [...paths[pick % paths.length], ...(newKey === null ? [] : [newKey])];
        wanted = withValue(wanted, path, value);
        return [path, value];
      });
      deepStrictEqual(parse(edit(text, ...steps), { logLevel: 'error' }), wanted);
    }),
    RUNS,
  );
});

test('a new key in a document without aliases only inserts text', () => {
  fc.assert(
    fc.property(mapOf(anyValue, 1), anyStyle, fc.nat(), word, (value, style, pick, added) => {
      const text = write(value, style);
      fc.pre(isWellFormed(text));
      const root = readWhole(text);
      const maps = pathsIn(root).filter((path) => isMapping(valueAt(root, path)));
      const edited = edit(text, [[...maps[pick % maps.length], 'new'], added]);
      const same = text.split('').findIndex((character, index) => character !== edited[index]);
      assert.ok(edited.endsWith(same === -1 ? '' : text.slice(same)), edited);
      assert.is(edited.includes('\r'), style.newline === '\r\n');
    }),
    RUNS,
  );
});

const objects = [...operator('a'), ...operator('b')];
const fixed = fromYaml(sync(objects).output);
const list = (items) => ({ apiVersion: 'v1', kind: 'List', items });

test('the pipeline adds only lines, whatever the line ends and marks', () => {
  const dress = (text) => `\uFEFF${text.replaceAll('---\n', '--- # next\n\uFEFF').replaceAll('\n', '\r\n').trimEnd()}`;
  const { output } = sync(objects);
  assert.is(
    output.replace(/^ *(app\.kubernetes\.io\/name: [ab])\n/gm, '').replace(/^ {2}labels:\n/gm, ''),
    toYaml(objects),
  );
  assert.is(sync(dress(toYaml(objects))).output, dress(output));
});

test('JSON stays JSON', () => {
  for (const indent of [0, 2, '\t']) {
    const { output } = sync(JSON.stringify(list(objects), null, indent).replaceAll('\n', '\r\n'));
    assert.equal(JSON.parse(output).items, fixed);
  }
  const { output } = sync(objects.map((each) => JSON.stringify(each)).join('\n'));
  assert.equal(
    output.split('\n').map((line) => JSON.parse(line)),
    fixed,
  );
});

test('nested Lists stay whole', () => {
  const { output } = sync(list([list(objects.slice(0, 2)), ...objects.slice(2)]));
  assert.equal(parse(output), list([list(fixed.slice(0, 2)), ...fixed.slice(2)]));
});

test('the items of a typed list are edited without being given a kind', () => {
  const bare = ({ metadata, spec }) => ({ metadata, spec });
  const { output } = sync({ apiVersion: 'apps/v1', kind: 'DeploymentList', items: [objects[0], objects[2]].map(bare) });
  assert.equal(parse(output).items, [fixed[0], fixed[2]].map(bare));
});

test('a SOPS document is never edited', () => {
  const sealed = toYaml({ ...objects[1], sops: { mac: 'ENC[AES256_GCM,data:bWFj,type:str]' } });
  const result = sync(`${sealed}---\n${toYaml(objects[0])}`);
  assert.ok(result.output.startsWith(`${sealed}---\n`));
  assert.is(result.get('Deployment/a-controller-manager').spec.template.metadata.labels[NAME], 'a');
});

test('an edit that would not read back as planned stops the run', () => {
  // The first would mean something else, and the second would not parse.
  for (const text of ['? m\n: ? a\n  : b\n', 'm:\n  k:\t!!int 1\n']) {
    const inList = `kind: List\nitems:\n- a: b\n${text.replace(/^(?=.)/gm, '  ')}`;
    assert.throws(() => edit(text, [['m', 'k'], 'v']), /stdin:1: .* safe edit/);
    assert.throws(() => edit(inList, [['items', 0, 'm', 'k'], 'v']), /stdin:3: .* safe edit/);
  }
});

test("a List's item is edited and located as if the whole List had been read, in any style", () => {
  let apart = 0;
  const items = fc.array(mapOf(anyValue, 1), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(items, anyStyle, fc.nat(), fc.option(key), anyValue, (items, style, pick, newKey, value) => {
      const text = write({ items, kind: 'List' }, style);
      fc.pre(isWellFormed(text));
      const [document] = readDocuments({ name: 'stdin', text });
      const paths = pathsIn(document.value).filter((path) => path.length > 2);
      const path = paths[pick % paths.length];
      if (itemOf(document, path[1])) apart++;
      assert.is(lineOf(document, path), lineOf({ ...document, itemSpans: undefined }, path));
      const changed = newKey === null ? path : [...path, newKey];
      const edited = edit(text, [changed, value]);
      deepStrictEqual(parse(edited, { logLevel: 'error' }), withValue(document.value, changed, value));
    }),
    RUNS,
  );
  assert.ok(apart > RUNS.numRuns / 2, `${apart} items were read apart`);
});

test('an anchor that two items share is written out, so that the other item keeps its meaning', () => {
  const text = 'kind: List\nitems:\n- m: &x {a: b}\n- m: *x\n';
  assert.is(edit(text, [['items', 0, 'm', 'k'], 'v']), 'kind: List\nitems:\n- m: &x {a: b, k: v}\n- m: {a: b}\n');
});

test('a List past the limit for one edited document is edited, and its findings have their lines', () => {
  const filler = object('v1', 'ConfigMap', 'large', { data: { text: 'x'.repeat(LIMITS.editedDocumentBytes) } });
  const flat = [toYaml, (value) => JSON.stringify(value, null, 4)];
  for (const print of [...flat, ...flat.map((write) => (value) => write(list([value])))]) {
    const small = sync(print(list([{ ...filler, data: { text: 'x' } }, ...objects])));
    const large = sync(print(list([filler, ...objects])));
    assert.is(large.report, small.report);
    assert.is(large.output.replace(filler.data.text, 'x'), small.output);
  }
});
