import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import Ajv04 from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import { marked } from 'marked';
import * as assert from 'uvu/assert';
import { shellWord } from '../../src/shell.ts';
import { folderWith, ROOT, syncguard } from '../support/cli.ts';
import { deployment, object, operator, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('check and its reports');
const operators = toYaml([operator('backup'), operator('cache')]);
const files = {
  'old.yaml': toYaml(deployment('web', { app: 'web' })),
  'new.yaml': toYaml(deployment('web', { app: 'shop' })),
  'operators.yaml': operators,
};
const check = (...args) => syncguard(['check', ...args], { files });

function assertValid(schemaPath, value, Validator = Ajv) {
  const ajv = addFormats(new Validator({ strict: false, unicodeRegExp: false }));
  assert.ok(ajv.validate(JSON.parse(readFileSync(join(ROOT, schemaPath), 'utf8')), value), ajv.errorsText());
}

test('gives the verdict of the pipe on stdout, with no manifests', async () => {
  for (const args of [['operators.yaml'], ['new.yaml', '--baseline', 'old.yaml']]) {
    const [checked, piped] = [await check(...args), await syncguard(args, { files })];
    assert.equal([checked.status, checked.stdout, checked.stderr], [piped.status, piped.stderr, '']);
  }
});

test('fails on the threshold or the rule that is asked for', async () => {
  const statusOf = async (...args) => (await check('operators.yaml', ...args)).status;
  const waiting = ['--baseline', 'operators.yaml'];
  assert.equal(
    await Promise.all([
      statusOf(...waiting),
      statusOf(...waiting, '--fail-on', 'warning'),
      statusOf(...waiting, '--fail-on', 'unfinished-fix'),
      statusOf(...waiting, '--fail-on', 'error,lost-pods'),
      statusOf('--first-install', '--fail-on', 'warning'),
      statusOf('--first-install', '--fail-on', 'fixed'),
      statusOf('--fail-on', 'warnings'),
    ]),
    [0, 1, 1, 0, 0, 1, 2],
  );
});

test('JSON follows its schema', async () => {
  const { status, stdout } = await check('new.yaml', '--baseline', 'old.yaml', '--format', 'json');
  const report = JSON.parse(stdout);
  assertValid('schema/report.schema.json', report);
  assert.equal([status, report.reportVersion, report.verdict, report.summary.error], [1, 1, 'refused', 1]);
  const [{ rule, object, path, input }] = report.findings;
  assert.equal(
    [rule, object.name, path, input],
    ['immutable-selector', 'web', ['spec', 'selector'], { file: 'new.yaml', line: 6 }],
  );
});

test('GitHub annotations carry the file and line', async () => {
  assert.match(
    (await check('new.yaml', '--baseline', 'old.yaml', '--format', 'github')).stdout,
    /^::error file=new\.yaml,line=6,title=syncguard immutable-selector::Deployment\/web in default: /,
  );
});

test('every format is made from the same findings, and SARIF follows the official schema', async () => {
  const print = async (format) => (await check('operators.yaml', '--format', format)).stdout;
  const rules = JSON.parse(await print('json')).findings.map(({ rule }) => rule);
  const sarif = JSON.parse(await print('sarif'));
  assertValid('node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json', sarif, Ajv04);
  const [{ results, tool }] = sarif.runs;
  assert.equal(
    results.map(({ ruleIndex }) => tool.driver.rules[ruleIndex].id),
    rules,
  );
  for (const [format, pattern] of [
    ['text', / \[([a-z-]+)\]$/gm],
    ['github', /title=syncguard ([a-z-]+)/g],
    ['markdown', /\*\* `([a-z-]+)`/g],
  ]) {
    assert.equal(
      [...(await print(format)).matchAll(pattern)].map(([, rule]) => rule),
      rules,
    );
  }
});

test("Markdown shows the edits as a diff, and never a Secret's neighbouring lines", async () => {
  const secret = object('v1', 'Secret', 'login', { stringData: { password: 'hunter2' } });
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [secret, ...operator('cache')] });
  const { stdout } = await syncguard(['check', '--format', 'markdown'], { input });
  assert.match(stdout, '     control-plane: controller-manager\n+    app.kubernetes.io/name: cache\n');
  assert.not.match(stdout, 'hunter2');
});

test("Markdown fits a pull request's comment", async () => {
  const input = toYaml(Array.from({ length: 150 }, (_, index) => operator(`op${index}`)));
  const { stdout } = await syncguard(['check', '--format', 'markdown'], { input });
  assert.ok(stdout.length < 65_536);
  assert.match(stdout, /\d+ more findings not shown[^]*\d+ more objects not shown/);
});

test('the pipe writes the same report to a file, on a refusal too', async () => {
  const cwd = folderWith(files);
  const args = ['new.yaml', '--baseline', 'old.yaml', '--format', 'sarif'];
  const { status, stdout, stderr } = await syncguard([...args, '--report', 'report.sarif'], { cwd });
  assert.equal([status, stdout], [1, '']);
  assert.match(stderr, /^error /);
  assert.is(readFileSync(join(cwd, 'report.sarif'), 'utf8'), (await check(...args)).stdout);
});

test("a finding points at Helm's source file", async () => {
  const input = `---\n# Source: shop/templates/web.yaml\n${files['new.yaml']}`;
  const { stdout } = await syncguard(['check', '--baseline', 'old.yaml', '--format', 'github'], { files, input });
  assert.match(stdout, /^::error file=shop\/templates\/web\.yaml,title=/);
});

const HOSTILE =
  'x\n::error::boo ##[error]y \u001b[31m\u009b\u202e <img src=x> [a](https://example.com) **b** @team ``` "] --> %0A $(id) {0}';
const hostile = toYaml([
  deployment(HOSTILE, { app: HOSTILE }),
  deployment('other', { app: HOSTILE }),
  service(`${HOSTILE}-svc`, { app: HOSTILE }),
]);
const runHostile = async (...args) => (await syncguard([...args, '--first-install'], { input: hostile })).stdout;

test('no report passes on a control character or a workflow command', async () => {
  for (const args of [
    ...['text', 'json', 'sarif', 'github', 'markdown'].map((format) => ['check', '--format', format]),
    ['explain'],
    ['explain', '--format', 'mermaid'],
  ]) {
    const text = await runHostile(...args);
    assert.match(text, 'boo');
    assert.not.match(text, /[^\P{Cc}\n]|\u202e|##\[|^\s*::error::/mu, args.join(' '));
  }
  assert.match(await runHostile('check', '--format', 'github'), '%250A');
  assert.is(JSON.parse(await runHostile('check', '--format', 'json')).findings[0].object.name, HOSTILE);
});

test('names stay text in Markdown and in Mermaid', async () => {
  const html = marked.parse(await runHostile('check', '--format', 'markdown'));
  assert.not.match(html.replace(/<pre>[^]*<\/pre>/, ''), /<img|<a |<strong>b<|@team/);
  assert.is(html.match(/<pre>/g).length, 1);
  const graph = await runHostile('explain', '--format', 'mermaid');
  for (const [, label] of graph.matchAll(/"(.*?)"/g)) assert.match(label, /^([\w ,./=-]|#\d+;)*$/);
  assert.not.match(graph.replace(/".*?"/g, ''), 'boo');
});

test('a name in a suggested command stays one word', () => {
  const name = `Deployment/a b'$(echo c)\`;`;
  assert.is(execFileSync('sh', ['-c', `printf %s ${shellWord(name)}`], { encoding: 'utf8' }), name);
});

test('an option before the command is an error, and is never dropped', async () => {
  const { status, stdout, stderr } = await syncguard(['--baseline', 'old.yaml', 'check', 'new.yaml'], { files });
  assert.equal([status, stdout], [2, '']);
  assert.match(stderr, '--baseline must come after the command');
});
