import assert from 'node:assert/strict';
import { marked } from 'marked';
import { hanging } from '../../src/report/layout.ts';
import { formatMarkdown } from '../../src/report/markdown.ts';
import { toReport } from '../../src/report/model.ts';
import { formatText } from '../../src/report/text.ts';
import { verdictOf } from '../../src/report/verdict.ts';
import { inRelease } from '../../src/hosts/flux/post-renderer.ts';
import { syncguard } from '../support/cli.ts';
import { deployment, job, object, operator, service, toYaml } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { RULE_CASES } from '../support/rule-cases.ts';
import { suite } from '../support/suite.ts';

const test = suite('messages');
const times = (text, part) => text.split(part).length - 1;
const app = (name, more) => [deployment(name, { app: name, ...more }), service(name, { app: name, ...more })];

test('a finding says what is wrong, shows the change, and gives the cost and what to do', () => {
  const { report } = sync(deployment('web', { app: 'shop' }), { baseline: deployment('web', { app: 'web' }) });
  assert.equal(
    report,
    `error stdin:6 Deployment/web in default [immutable-selector]
  spec.selector is immutable.
    spec.selector.matchLabels:
  -   app: web
  +   app: shop
  Cost: The API server would reject it half-way through the sync.
  Do: Restore the selector.
      Or change the selector without downtime, with "syncguard migrate".

syncguard refused against baseline: 1 error
`,
  );
});

test('a collision is told once with each edit under it, and JSON keeps a finding for each object', () => {
  const result = sync([operator('a'), operator('b')], { baseline: 'first-install' });
  for (const text of [result.report, formatMarkdown(verdictOf([result])).split('<details>')[0]])
    assert.deepEqual(
      [times(text, 'control-plane=controller-manager'), times(text, 'reach the wrong pod')],
      [1, 1],
      text,
    );
  assert.match(
    result.report,
    /Service\/a-webhook-service \[wide-selector\]\n.*\n +spec.selector:\n +\+ +app.kubernetes.io\/name: a\n/,
  );
  const { findings } = toReport(verdictOf([result]));
  assert.deepEqual([findings.length, findings.some((each) => 'told' in each)], [4, false]);
  for (const { message } of findings) assert.match(message, /control-plane=controller-manager.*wrong pod.*Added app/);
});

test('collisions in other namespaces, or on other labels, are other causes', () => {
  const pair = (labels, namespace) => ['a', 'b'].map((name) => deployment(name + labels.app, labels, { namespace }));
  const { report } = sync([pair({ app: 'x' }), pair({ app: 'y' }), pair({ app: 'x' }, 'other')], {
    baseline: 'first-install',
  });
  assert.equal(times(report, 'with one cause'), 3);
});

test('a label that leaks into many selectors is one entry, which names them all', () => {
  const names = ['a', 'b', 'c'];
  const { report, findings } = sync(
    names.map((name) => app(name, { team: 'red' })),
    { baseline: names.map((name) => app(name)) },
  );
  assert.equal(findings.length, 6);
  assert.equal(times(report, 'This also counts as 3 warnings [lost-pods].'), 1);
  assert.match(report, /^error 3 objects in default, with one cause\n {2}The input puts team=red into/);
  assert.deepEqual([times(report, 'would reject'), times(report, 'includeTemplates')], [1, 1]);
  for (const name of names) assert.match(report, new RegExp(`Deployment/${name}\\b[^]*Service/${name} `));
});

test("a chart's selector is not blamed on kustomize, and one object's findings stand under its name", () => {
  const chart = (matchLabels) =>
    deployment('a', { app: 'a' }, { labels: { heritage: 'Helm' }, spec: { selector: { matchLabels } } });
  const { report } = sync(chart({ app: 'a', chart: 'a-1.0' }), {
    baseline: chart({ app: 'a' }),
    host: { appliesInput: true },
  });
  assert.match(report, /^error Deployment\/a in default, with one cause/);
  assert.deepEqual([times(report, 'would reject'), times(report, 'kustomize')], [1, 0]);
});

test("a Service's lost pods are told by the gate if it rejects the workload, and else by themselves", () => {
  const [input, baseline] = [app('a', { team: 'red' }), app('a')];
  const refused = sync(input, { baseline });
  assert.deepEqual(refused.said('lost-pods'), ['warning Service/a']);
  for (const text of [refused.report, formatMarkdown(verdictOf([refused]))])
    assert.deepEqual(
      ['Service/a', 'Service/a would change all the same', 'also counts as 1 warning'].map((each) => times(text, each)),
      [1, 1, 1],
    );
  assert.doesNotMatch(sync(input, { baseline, host: { dryRunsFirst: true } }).report, /Service\/a/);
  const waived = sync(input, { baseline, config: { rules: { 'immutable-selector': 'off' } } });
  assert.match(waived.report, /^warning .* Service\/a .*\[lost-pods\]$/m);
  const typo = sync([baseline[0], service('a', { app: 'b' })], { baseline });
  assert.match(typo.report, /spec.selector:\n {2}- {3}app: a\n {2}\+ {3}app: b\n {2}Cost: All its traffic fails/);
});

test('lost pods can fail a run whose rejected selector is only a warning, and are then told in full', async () => {
  const [input, baseline] = [app('a', { team: 'red' }), app('a')];
  const rules = { 'immutable-selector': 'warning' };
  const raised = sync(input, { baseline, config: { rules: { ...rules, 'lost-pods': 'error' } } });
  assert.match(raised.report, /^error .* Service\/a .*\[lost-pods\]\n {2}No running pod/);
  for (const config of [{ rules }, { mode: 'audit' }]) {
    const files = { 'new.yaml': toYaml(input), 'old.yaml': toYaml(baseline), 'syncguard.yaml': JSON.stringify(config) };
    const check = async (...more) =>
      (await syncguard(['check', 'new.yaml', '--baseline', 'old.yaml', ...more], { files })).status;
    assert.deepEqual([await check(), await check('--fail-on', 'lost-pods')], [0, 1]);
  }
});

test('a long report accounts for every error, and for all that is counted with them', () => {
  const names = Array.from({ length: 60 }, (_, index) => `a${index}`);
  const input = names.map((name) => app(name, { team: 'red' }));
  for (const severity of ['warning', 'note']) {
    const config = { rules: { 'lost-pods': severity } };
    const { report } = sync(input, { baseline: names.map((name) => app(name)), config });
    assert.deepEqual([times(report, `counts as 60 ${severity}s`), times(report, '… and')], [1, 0]);
  }
  const results = names.map((name) =>
    sync(deployment(name, { app: 'b' }), { baseline: deployment(name, { app: 'a' }) }),
  );
  assert.match(formatMarkdown(verdictOf(results)), /The same in 59 more:[^]*- and 9 more/);
});

test('a long command in quotes stays on one line', () => {
  const command = `"flux suspend kustomization ${'a'.repeat(63)} -n flux-system"`;
  assert.deepEqual(hanging('note: ', `Run ${command} first.`, 60), ['note: Run', `      ${command}`, '      first.']);
});

test('Markdown has the diff, the cost and a command as code', () => {
  const next = deployment('a', { app: 'b' }, { spec: { strategy: { type: 'Recreate' } } });
  const html = marked(formatMarkdown(verdictOf([sync(next, { baseline: app('a')[0] })])));
  assert.match(
    html,
    /language-diff">[^<]*\n- {3}app: a\n\+ {3}app: b\n[^]*<li><strong>Cost:[^]*language-sh">kubectl patch/,
  );
});

test('a diff shows no value that may come from a Secret', () => {
  const withEnv = (value) => {
    const made = job('once', { app: 'a' });
    made.spec.template.spec.containers[0].env = [{ name: 'PASSWORD', value }];
    return made;
  };
  const secret = (a) => object('v1', 'Secret', 'a', { immutable: true, stringData: { a } });
  const gated = sync([withEnv('hunter2'), secret('hunter2')], { baseline: [withEnv('hunter1'), secret('hunter1')] });
  const annotated = deployment('a', { app: 'a' }, { annotations: { token: 'hunter3' } });
  const copied = sync(annotated, { config: { propagate: ['token'] } });
  assert.deepEqual(gated.said('immutable-field'), ['error Job/once', 'error Secret/a']);
  assert.match(
    gated.report + copied.report,
    /\+ +value: \(new value, not shown\)[^]*\+ +token: \(new value, not shown\)/,
  );
  assert.doesNotMatch(gated.report + copied.report, /hunter/);
});

test('values that a host knows to be secret are hidden in diffs and shared causes too', () => {
  const hide = (text) => text.replaceAll('hunter2', '***');
  const result = sync(
    ['a', 'b'].map((name) => app(name, { key: 'hunter2' })),
    { baseline: [app('a'), app('b')] },
  );
  const surveyed = verdictOf([result], [], { hide, unchanged: [], findings: [] });
  const released = verdictOf([
    { ...result, findings: result.findings.map((each) => inRelease(each, result.objects[0], hide)) },
  ]);
  for (const text of [formatText(surveyed), formatMarkdown(surveyed), formatText(released)])
    assert.deepEqual([text.includes('hunter2'), text.replaceAll('\\', '').includes('key=***')], [false, true], text);
});

test('the text of every rule fits the terminal, and loses no word', () => {
  for (const [rule, { failing }] of Object.entries(RULE_CASES)) {
    const [input, { asFile, ...options } = {}] = failing;
    const verdict = verdictOf([sync(asFile ? app('a') : input, options)]);
    const [narrow, whole] = [formatText(verdict, { columns: 72 }), formatText(verdict)];
    assert.deepEqual(narrow.split(/\s+/), whole.split(/\s+/), rule);
    const tooLong = narrow
      .split('\n')
      .filter((line) => line.length > 72 && /\S +\S+ \S/.test(line.replace(/"[^"]*"/g, '')));
    assert.deepEqual(tooLong, [], rule);
  }
});

test('a wrapped line cannot become a command of a CI runner, and a command to paste is not wrapped', () => {
  const findings = [{ rule: 'server-warning', severity: 'warning', message: 'It warns. ::error::boom' }];
  const wrapped = formatText(verdictOf([{ ...sync(app('a')), findings }]));
  assert.deepEqual([wrapped.includes(':error::boom'), /^\s*::/m.test(wrapped)], [true, false], wrapped);
  const recreating = deployment('a', { app: 'a' }, { spec: { strategy: { type: 'Recreate' } } });
  const switched = sync(recreating, { baseline: deployment('a', { app: 'a' }) });
  assert.match(formatText(verdictOf([switched]), { columns: 40 }), /^ +kubectl patch deployment a .* -p '\{.*\}'$/m);
});

test('a reason not to run wraps too, and loses no word', async () => {
  const [narrow, whole] = await Promise.all(
    [{ COLUMNS: '40' }, {}].map(
      async (env) => (await syncguard(['--baseline', 'not there at all.yaml'], { env })).stderr,
    ),
  );
  assert.match(whole, /^syncguard: .{40,}\n$/);
  assert.match(narrow, /^syncguard: .{1,29}\n( {11}.{1,29}\n)+$/);
  assert.deepEqual(narrow.split(/\s+/), whole.split(/\s+/));
});

test('COLUMNS sets the width, and a pipe gets whole sentences', async () => {
  const input = toYaml([operator('backup'), operator('cache')]);
  const widest = async (env) =>
    Math.max(...(await syncguard(['--first-install'], { input, env })).stderr.split('\n').map((line) => line.length));
  assert.deepEqual([(await widest({ COLUMNS: '80' })) <= 80, (await widest({})) > 100], [true, true]);
});
