import * as assert from 'uvu/assert';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { run } from '../support/cli.ts';
import { NAME } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';
import { findTool } from '../support/tools.ts';

const test = suite('YAML that only kubectl allows');

async function readByKubectl(input) {
  const args = ['patch', '--local', '--type=merge', '--patch={}', '-f', '-', '-o', 'json'];
  const { status, stdout } = await run(findTool('kubectl'), args, { input });
  return status === 0 ? JSON.parse(`[${stdout.replaceAll('}\n{', '},{')}]`) : 'refused';
}

const read = (text) => readObjects({ name: 'stdin', text }, 'default').map(({ body }) => body);
const indented = (text, margin) => text.replace(/^(?=.)/gm, margin);

/** The brackets keep an edit from taking the shortcut that needs no positions. */
const workload = (name, extra = '') => `apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}, labels: {app: web}}
spec:
${indented(extra, '  ')}  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}
`;

async function readsAndEditsAsKubectl(text) {
  const before = await readByKubectl(text);
  assert.equal(read(text), before);
  const { output } = sync(text, { baseline: 'first-install' });
  assert.is(output.replace(new RegExp(`, ${NAME}: \\w+`, 'g'), ''), text);
  for (const { metadata, spec } of before)
    for (const labels of [metadata.labels, spec.selector.matchLabels, spec.template.metadata.labels])
      labels[NAME] = metadata.name;
  assert.equal(await readByKubectl(output), before);
}

for (const separator of ['---# c', '---#', '---\xA0', '--- \xA0# c']) {
  test(`the separator ${JSON.stringify(separator)}`, () =>
    readsAndEditsAsKubectl(`${workload('a')}${separator}\n${workload('b')}`));
}

for (const [title, extra] of [
  ['a comment right after | or >', 'a: |# c\n  text\nb: >-2# c\n   text\n'],
  ['an escaped single quote', `a: "it\\'s \\\\'s \\'"\n`],
  ['a dash in brackets', 'a: [cat, -]\nb: [-, -]\nc: {d: -}\n'],
  ['an alias as a key', 'a: &k b\n*k: c\n'],
  ["| in its key's column", 'a:\n|\n  text\nb:\n- c:\n  >\n    text\n-\n|\n  text\n'],
  ['unknown tags', 'a: !!string False\nb: !Ref 1\nc: !Ref\nd: !x [1]\ne: !!set {f}\ng: !x\n  h: 1\ni: !!map\n'],
  ['several of these, and shallow brackets', `a: [\n-, "\\'",\n-]\nb: |# c\n  text\n`],
]) {
  test(title, async () => {
    const objects = [workload('a', extra), workload('b', extra)];
    await readsAndEditsAsKubectl(objects.join('---\n'));
    const items = objects.map((text) => `-${indented(text, '  ').slice(1)}`).join('');
    await readsAndEditsAsKubectl(`apiVersion: v1\nkind: List\nitems:\n${items}`);
  });
}

test('what looks like these, and kubectl refuses, is still broken', async () => {
  for (const extra of [
    'a: |x\n  text\n',
    'a: "\\q"\n',
    'a: [- b]\n',
    '*k: c\n',
    'a: b\n|\n  text\n',
    'a:\n|\ntext\n',
  ]) {
    assert.is(await readByKubectl(workload('a', extra)), 'refused', extra);
    assert.throws(() => read(workload('a', extra)), /stdin:\d+: broken YAML/, extra);
  }
});
