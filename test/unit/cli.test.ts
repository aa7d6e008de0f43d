import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import * as assert from 'uvu/assert';
import { LIMITS } from '../../src/manifests/limits.ts';
import { BIN, folderWith, isolatedEnv, ROOT, syncguard } from '../support/cli.ts';
import { deployment, operator, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('the command');

const PASSWORD = 'hunter2';
const SECRET = `apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\nstringData:\n  password: ${PASSWORD}\n`;
const COLLIDING = toYaml([operator('a'), operator('b')]);
const range = (length, make) => Array.from({ length }, (_, index) => make(index));

async function cannotRun(running, message) {
  const { status, stdout, stderr } = await running;
  assert.equal({ status, stdout }, { status: 2, stdout: '' }, stderr);
  assert.match(stderr, /^syncguard: .*\n$/);
  assert.match(stderr.slice('syncguard: '.length), message);
  assert.not.match(stderr, PASSWORD);
}

const aliasLevels = (count, wrap) =>
  `${SECRET}a0: &a0 {k: v}\n${range(count, (at) => `a${at + 1}: &a${at + 1} ${wrap(`*a${at}`)}\n`).join('')}`;

for (const [title, input, message] of [
  ['empty input', '', /^stdin: holds no objects/],
  ['only comments', '# a\n---\n', /^stdin: holds no objects/],
  ['an empty List', 'apiVersion: v1\nkind: List\nitems: []\n', /^stdin: holds no objects/],
  ['bad indentation', `${SECRET}---\n${SECRET}   b: ${PASSWORD}\n`, /^stdin:14: broken YAML at column/],
  ['a tab for indentation', SECRET.replace('  password', '\tpassword'), /^stdin:6: broken YAML/],
  ['an open quote', SECRET.replace(PASSWORD, `"${PASSWORD}`), /^stdin:[67]: broken YAML/],
  ['cut-off JSON', `{"kind": "Secret",\n"stringData": {"a": "${PASSWORD}"`, /^stdin:[23]: broken YAML/],
  ...['*', '!a!', '!%', '!!int ', '@', '|'].map((sign) => [
    `a password that starts with ${sign}`,
    SECRET.replace(PASSWORD, sign + PASSWORD),
    /^stdin:[67]: broken YAML/,
  ]),
  ['a missing separator', SECRET + SECRET, /^stdin:7: a second object starts here/],
  ['plain text', `${SECRET}---\n${PASSWORD}\n`, /^stdin:8: .* not a Kubernetes object: it is a string/],
  ['a list', `- ${PASSWORD}\n`, /^stdin:1: .* not a Kubernetes object: it is a list/],
  ['no kind', `password: ${PASSWORD}\n`, /^stdin:1: .* it has no kind/],
  ['no apiVersion', 'kind: Secret\n', /^stdin:1: .* it has no apiVersion/],
  ['no name', SECRET.replace('name: s', 'namespace: s'), /^stdin:3: Secret: metadata has no name/],
  ['a kustomization', 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n', /kustomize build/],
  ['an item that is no object', `kind: List\nitems:\n- ${PASSWORD}\n`, /^stdin:3: .* not a Kubernetes object/],
  ['items that are no list', 'kind: List\nitems: {}\n', /^stdin:2: List: items must be a list, not a map/],
  ['metadata of the wrong type', SECRET.replace('\n  name: s', ` ${PASSWORD}`), /^stdin:3: .*must be a map/],
  [
    'a label that is no string',
    SECRET.replace('name: s', 'name: s\n  labels:\n    a: yes'),
    /^stdin:6: Secret\/s: metadata.labels.a must be a string, not a boolean. Put it in quotes/,
  ],
  ['a selector that is a list', toYaml(service('a', [PASSWORD])), /^stdin:6: Service\/a: spec.selector must be a map/],
  ['a selector value that is a number', toYaml(deployment('a', { v: 1 })), /^stdin:\d+: Deployment\/a: .*not a number/],
  ['an edit between bare CRs', COLLIDING.replaceAll('\n', '\r'), /^stdin:1: .* ends in CR alone/],
  ['Latin-1', Buffer.from(`${SECRET}  b: é\n`, 'latin1'), /^stdin:7: the text is not UTF-8/],
  ['UTF-16', Buffer.from(`\uFEFF${SECRET}`, 'utf16le'), /^stdin:1: the text is not UTF-8/],
  ['UTF-16 with no mark', Buffer.from(SECRET, 'utf16le'), /^stdin:1: .*save it as UTF-8/],
  ['deep brackets', `${SECRET}a: ${'['.repeat(100_000)}`, /^stdin:7: nesting is deeper than the limit/],
  ['deep lists', `${SECRET}a:\n${'- '.repeat(100_000)}b\n`, /^stdin:8: nesting is deeper than the limit/],
  ['deep aliases', aliasLevels(LIMITS.depth, (alias) => `[${alias}]`), /^stdin:1: aliases nest deeper/],
  ['multiplying aliases', aliasLevels(40, (alias) => `[${alias}, ${alias}]`), /^stdin:1: aliases expand beyond/],
  ['an alias inside its anchor', `${SECRET}a: &a [*a]\n`, /^stdin:1: an alias refers to the value that holds it/],
  [
    'multiplying merge keys',
    `${SECRET}a: &a {${range(2000, (at) => `k${at}: v`)}}\nb: [${range(600, () => '{<<: *a}')}]\n`,
    /^stdin:8: merge keys expand beyond/,
  ],
]) {
  test(`cannot run on ${title}`, () => cannotRun(syncguard([], { input }), message));
}

test('names the file that is at fault', async () => {
  const files = { 'a.yaml': SECRET, 'b.yaml': 'a: b: c\n', 'empty.yaml': '', 'folder/c.yaml': '' };
  await cannotRun(syncguard(['a.yaml', 'b.yaml'], { files }), /^b.yaml:1: broken YAML/);
  await cannotRun(syncguard(['a.yaml', 'missing.yaml'], { files }), /^missing.yaml: cannot read it: no such file/);
  await cannotRun(syncguard(['folder'], { files }), /^folder: cannot read it/);
  await cannotRun(syncguard(['a.yaml', '--baseline', 'empty.yaml'], { files }), /^empty.yaml: holds no objects/);
});

test('refuses a file over the size limit', () => {
  const cwd = folderWith({ 'big.yaml': SECRET });
  truncateSync(join(cwd, 'big.yaml'), LIMITS.bytes + 1);
  return cannotRun(syncguard(['big.yaml'], { cwd }), /^big.yaml: larger than the limit of 128 MiB/);
});

for (const [args, message] of [
  [['--no-such-option'], /^unknown option/],
  [['--baseline'], /argument missing/],
  [['--baseline', ''], /It is empty/],
  [['-n', 'a', '-n', 'b'], /given twice/],
  [['--baseline', 'a', '--first-install'], /cannot be used with/],
  [['--config', 'missing.yaml'], /^missing.yaml: cannot read it/],
]) {
  test(`cannot run with ${args.join(' ')}`, () => cannotRun(syncguard(args, { input: SECRET }), message));
}

for (const [config, message] of [
  ['all: true\npropogate: [a]\n', /^syncguard.yaml:2: .*propogate/],
  ['propagate:\n- a\n- 1\n', /^syncguard.yaml:3: propagate\[1\]: /],
  ['rules:\n  duplicate: loud\n', /^syncguard.yaml:2: rules.duplicate: /],
  ['all: true\nall: false\n', /^syncguard.yaml:2: this key is set twice/],
]) {
  test(`cannot run with the config ${JSON.stringify(config)}`, () =>
    cannotRun(syncguard([], { input: SECRET, files: { 'syncguard.yaml': config } }), message));
}

test('prints help and its version', async () => {
  const help = await syncguard(['--help']);
  assert.equal([help.status, help.stderr], [0, '']);
  assert.match(help.stdout, /^Usage: syncguard.*\nExamples:\n/s);
  const { status, stdout } = await syncguard(['--version']);
  assert.equal([status, stdout], [0, `${JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version}\n`]);
});

test('reads files and stdin in the order given', async () => {
  const [first, second] = ['a', 'b'].map((name) => SECRET.replace('name: s', `name: ${name}`));
  const { status, stdout } = await syncguard(['a.yaml', '-'], { input: second, files: { 'a.yaml': first } });
  assert.equal([status, stdout], [0, `${first}---\n${second}`]);
});

test('reports on stderr, without colour off a terminal', async () => {
  const { status, stdout, stderr } = await syncguard([], { input: COLLIDING, env: { CI: 'true', TERM: 'xterm' } });
  assert.is(status, 0);
  assert.match(stderr, /^ *fixed stdin:\d+ Deployment/m);
  assert.not.match(stdout + stderr, '\u001b');
});

test('a refusal exits 1 with nothing on stdout', async () => {
  const { status, stdout } = await syncguard(['--baseline', 'old.yaml'], {
    input: toYaml(deployment('a', { app: 'new' })),
    files: { 'old.yaml': toYaml(deployment('a', { app: 'old' })) },
  });
  assert.equal([status, stdout], [1, '']);
});

const LARGE = `${SECRET}  large: ${'é'.repeat(2_000_000)}\n`;

/** Starts the command, and resolves once it has reported, which is just before it writes the manifests. */
async function startLarge() {
  const child = spawn(process.execPath, [BIN, '--first-install'], { cwd: folderWith(), env: isolatedEnv() });
  const closed = once(child, 'close');
  const stderr = [];
  child.stderr.on('data', (chunk) => stderr.push(chunk));
  child.stdin.end(LARGE);
  await once(child.stderr, 'data');
  return { stdout: child.stdout, stderr, closed };
}

test('a large output reaches a slow reader whole', async () => {
  const { stdout, closed } = await startLarge();
  const chunks = [];
  for await (const chunk of stdout) {
    chunks.push(chunk);
    await setTimeout(2);
  }
  assert.equal(await closed, [0, null]);
  assert.ok(Buffer.concat(chunks).toString() === LARGE);
});

test('a closed pipe ends it quietly', async () => {
  const { stdout, stderr, closed } = await startLarge();
  stdout.destroy();
  assert.equal(await closed, [0, null]);
  assert.match(Buffer.concat(stderr).toString(), /^syncguard passed.*\n$/);
});
