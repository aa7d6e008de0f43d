import * as assert from 'uvu/assert';
import { appendKeys } from '../../src/manifests/append.ts';
import { parseChunk } from '../../src/manifests/parse.ts';
import { withValue } from '../../src/manifests/value.ts';
import { suite } from '../support/suite.ts';

const test = suite('appending keys without a syntax tree');

function append(text, path = ['a', 'new'], value = 'yes') {
  const before = parseChunk({ file: 'test', line: 1, text }).value;
  return appendKeys(text, before, withValue(before, path, value));
}

test("keeps the map's indentation and line ends", () => {
  assert.is(
    append('---\r\na:\r\n    b:\r\n    - c\r\nd: e\r\n'),
    '---\r\na:\r\n    b:\r\n    - c\r\n    new: "yes"\r\nd: e\r\n',
  );
});

test('leaves every other layout to the parser', () => {
  const layouts = [
    'a: {b: c}\n',
    'a:\n  b: c',
    'a:\n  b: |+\n    c\n\n',
    'a:\n  b: c\n  # d\n',
    'a:\n  b: &x c\nd: *x\n',
    'a:\n  <<: {b: c}\n',
    'a:\n  "b": c\n',
    'a:\n  b: "c\nd: e"\n',
    'a:\n  b: c\n...\n',
  ];
  assert.equal(
    layouts.filter((text) => append(text) !== undefined),
    [],
  );
});

test('leaves a changed or removed value to the parser', () => {
  assert.is(append('a:\n  b: c\n', ['a', 'b']), undefined);
  assert.is(appendKeys('a:\n  b: c\n', { a: { b: 'c' } }, { a: {} }), undefined);
});
