import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { abridge } from '../../src/manifests/abridge.ts';
import { suite } from '../support/suite.ts';

const test = suite('abridging');
const TEXT = `---
kind: Service
metadata:
  name: web
  # a remark
  labels:
    app: web
spec:
  ports:
  - port: 80
  selector: {app: web}
`;
const along = (text, ...paths) => abridge(text, parse(text), paths);

for (const [name, text] of Object.entries({ LF: TEXT, CRLF: TEXT.replaceAll('\n', '\r\n') }))
  test(`only the way to the paths is left, at the same offsets, with ${name}`, () => {
    const abridged = along(text, ['metadata', 'labels'], ['spec', 'selector']);
    assert.deepEqual(parse(abridged), { metadata: { labels: { app: 'web' } }, spec: { selector: { app: 'web' } } });
    for (const piece of ['labels:', 'spec:', '{app: web}']) assert.equal(abridged.indexOf(piece), text.indexOf(piece));
  });

test('a map is kept whole where the path ends, or leads to a key that it lacks', () => {
  const { metadata } = parse(TEXT);
  assert.deepEqual(parse(along(TEXT, ['metadata'])), { metadata });
  assert.deepEqual(parse(along(TEXT, ['metadata', 'annotations'])), { metadata });
});

test('a line of a string that looks like a key is not taken for one', () => {
  const text = 'a: "one\nb: two"\nb: 2\n';
  assert.equal(abridge(text, { a: 'one b: two', b: 2 }, [['b']]), text);
  assert.deepEqual(parse(along('a: |\n  b: 1\nb: 2\n', ['b'])), { b: 2 });
});

test('keys that are quoted, repeated or in brackets leave the text whole', () => {
  for (const text of ['"a": 1\nb: 2\n', 'b: 0\na: 1\nb: 2\n', '{a: 1,\nb: 2}\n'])
    assert.equal(abridge(text, { a: 1, b: 2 }, [['b']]), text);
});

test('an anchor on the way leaves the text whole, since its aliases may be anywhere', () => {
  const text = 'a: &shared {x: 1}\nb: 2\nc: *shared\n';
  assert.equal(along(text, ['a', 'x']), text);
  assert.deepEqual(parse(along(text, ['b'])), { b: 2 });
});
