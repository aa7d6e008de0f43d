import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import * as assert from 'uvu/assert';
import { outsideRepository } from '../../src/git-environment.ts';
import { folderWith, ROOT, run, syncguard, writeFiles } from '../support/cli.ts';
import { deployment, fromYaml, NAME, object, operator, service, toYaml } from '../support/manifests.ts';
import { application, AUTHOR, git, helmRelease, kustomization, repository } from '../support/repository.ts';
import { imageBin, lockOf } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { findTool, toolPath } from '../support/tools.ts';

const test = suite('check, on folders and revisions');
const check = (cwd, ...args) => syncguard(['check', ...args], { cwd, env: { PATH: toolPath() } });
const findings = async (cwd, ...args) => JSON.parse((await check(cwd, ...args, '--format', 'json')).stdout).findings;
const app = (name, manifests, more = '') => ({
  [`apps/${name}/kustomization.yaml`]: `resources: [../../base/${name}]\n${more}`,
  [`base/${name}/kustomization.yaml`]: 'resources: [all.yaml]\n',
  [`base/${name}/all.yaml`]: toYaml(manifests),
});
const web = (app) => deployment('web', { app });

test('a finding in a kustomization points at the line of its source file', async () => {
  const [{ source }, { source: second }] = await findings(
    folderWith(app('shop', operator('cache'), 'namePrefix: prod-\n')),
    'apps/shop',
    '--first-install',
  );
  assert.equal(
    [source, second],
    [25, 6].map((line) => ({ file: 'base/shop/all.yaml', line })),
  );
});

test('shows a collision between applications, in one namespace only', async () => {
  const two = (namespace) =>
    folderWith({
      ...app('a', deployment('a', { app: 'x' }), 'namespace: one\n'),
      ...app('b', deployment('b', { app: 'x' }), `namespace: ${namespace}\n`),
    });
  const [first] = await findings(two('one'), 'apps/a', 'apps/b', '--first-install');
  assert.is(first.severity, 'warning');
  assert.match(first.message, 'Deployment/b, of apps/b. A sync of apps/a alone cannot see that');
  assert.equal(await findings(two('two'), 'apps/a', 'apps/b', '--first-install'), []);
});

test("each folder's lock is its baseline, and a plain folder is read as it is", async () => {
  const cwd = folderWith({
    'a/web.yaml': toYaml(web('new')),
    'a/syncguard.lock': await lockOf(web('old')),
    'b/cache.yaml': toYaml(operator('cache')),
    'b/syncguard.lock': await lockOf(operator('cache'), '--deployed'),
  });
  assert.equal((await findings(cwd, 'a', 'b')).map(({ rule }) => rule).slice(0, 2), [
    'immutable-selector',
    'unfinished-fix',
  ]);
});

test('takes its baseline from a revision, and leaves the work tree and the index alone', async () => {
  const cwd = repository(app('shop', web('old')), { ...app('shop', web('new')), ...app('fresh', operator('cache')) });
  git(cwd, 'add', 'base/fresh');
  const before = git(cwd, 'status', '--porcelain');
  const { status, stdout } = await check(join(cwd, 'apps'), 'shop', 'fresh', '--baseline-ref', 'HEAD');
  assert.is(status, 1);
  assert.match(stdout, /- +app: old\n +\+ +app: new[^]*refused against HEAD: 1 error/);
  assert.is(git(cwd, 'status', '--porcelain'), before);
  assert.is((await check(cwd, 'apps/fresh', '--baseline-ref', 'HEAD')).status, 0);
});

test('at a revision with a lock, what was deployed is the output', async () => {
  for (const [flag, rules] of [
    ['--first-install', ['deployed-identity', 'deployed-identity']],
    ['--deployed', ['unfinished-fix', 'selector-collision']],
  ]) {
    const cwd = repository({
      ...app('shop', operator('cache')),
      'apps/shop/syncguard.lock': await lockOf(operator('cache'), flag),
    });
    assert.equal(
      (await findings(cwd, 'apps/shop', '--baseline-ref', 'HEAD', '--fail-on', rules.join())).map(({ rule }) => rule),
      rules,
    );
  }
});

test('a revision that cannot be had is never an empty baseline', async () => {
  const cwd = repository(app('shop', 'not: [yaml'), app('shop', web('new')));
  for (const [revision, cause] of [
    ['nope', 'nope is no revision here'],
    ['--output=x', 'is no revision here'],
    ['HEAD', 'at HEAD: kustomize build apps/shop failed'],
  ]) {
    const { status, stdout, stderr } = await check(cwd, 'apps/shop', `--baseline-ref=${revision}`);
    assert.equal([status, stdout], [2, '']);
    assert.match(stderr, cause);
  }
});

test("actionlint accepts the example workflow with the action's inputs, and notices one that it lacks", async () => {
  const workflow = readFileSync(join(ROOT, 'examples/ci/github-workflow.yaml'), 'utf8');
  const lint = async (text) => {
    const cwd = repository({ '.github/workflows/check.yaml': text });
    cpSync(join(ROOT, 'action.yml'), join(cwd, '.syncguard/action.yml'));
    return run(findTool('actionlint'), [], { cwd });
  };
  const { status, stdout } = await lint(workflow);
  assert.is(status, 0, stdout);
  assert.match((await lint(workflow.replace('baseline-ref:', 'base:'))).stdout, 'input "base" is not defined');
});

test("the action's script annotates, writes the summary and fails the job", async () => {
  const [{ runs }] = fromYaml(readFileSync(join(ROOT, 'action.yml'), 'utf8'));
  const cwd = repository(app('my shop', web('old')), app('my shop', web('new')));
  const env = {
    PATH: toolPath(),
    GITHUB_ACTION_PATH: ROOT,
    GITHUB_STEP_SUMMARY: 'summary.md',
    PATHS: 'apps/my shop\n',
    BASELINE_REF: 'HEAD',
    FAIL_ON: 'error',
    ARGS: '--namespace=shop',
  };
  const { status, stdout } = await run('bash', ['-eo', 'pipefail', '-c', runs.steps[1].run], { cwd, env });
  assert.is(status, 1);
  assert.match(stdout, /^::error file=base\/my shop\/all\.yaml,line=6,.*web in shop/);
  assert.match(readFileSync(join(cwd, 'summary.md'), 'utf8'), '### syncguard refused against HEAD');
});

test("the pre-commit hook's command refuses a selector change", async () => {
  const [[{ entry }]] = fromYaml(readFileSync(join(ROOT, '.pre-commit-hooks.yaml'), 'utf8')).map((hooks) =>
    [hooks].flat(),
  );
  const [command, ...args] = entry.split(' ');
  const cwd = repository(app('shop', web('old')));
  const hook = async () =>
    (await run(command, [...args, 'apps/shop'], { cwd, env: { PATH: imageBin() + delimiter + process.env.PATH } }))
      .status;
  assert.is(await hook(), 0);
  writeFiles(cwd, app('shop', web('new')));
  assert.is(await hook(), 1);
});

test('as a hook in a linked work tree, fetching a remote base leaves the repository alone', async () => {
  const remote = repository(app('shop', web('old')));
  const main = repository({ 'shop/kustomization.yaml': `resources: ['file://${remote}//base/shop']\n` });
  writeFileSync(join(main, '.git/hooks/pre-commit'), '#!/bin/sh\nsyncguard check --baseline-ref HEAD shop\n', {
    mode: 0o755,
  });
  const cwd = join(folderWith(), 'linked');
  git(main, 'worktree', 'add', '--quiet', cwd);
  writeFiles(cwd, { 'notes.txt': 'text' });
  git(cwd, 'add', '.');
  const config = readFileSync(join(main, '.git/config'), 'utf8');
  const env = { PATH: imageBin() + delimiter + process.env.PATH };
  const { status, stderr } = await run('git', [...AUTHOR, 'commit', '--message', 'second'], { cwd, env });
  assert.is(readFileSync(join(main, '.git/config'), 'utf8'), config);
  assert.is(status, 0, stderr);
  assert.match(stderr, 'passed against HEAD');
  assert.is(git(cwd, 'show', '--format=', '--name-only'), 'notes.txt\n');
});

test('a child gets no variable that ties Git to a repository, and keeps those that hold its credentials', () => {
  const local = git(ROOT, 'rev-parse', '--local-env-vars').trim().split('\n');
  const env = Object.fromEntries([...local, 'GIT_SSH_COMMAND'].map((name) => [name, 'set']));
  assert.equal(Object.keys(outsideRepository(env)).sort(), [
    'GIT_CONFIG_COUNT',
    'GIT_CONFIG_PARAMETERS',
    'GIT_SSH_COMMAND',
  ]);
});

test('a change that the lock has accepted passes against the earlier revision', async () => {
  const lock = 'apps/shop/syncguard.lock';
  const cwd = repository({ ...app('shop', web('old')), [lock]: await lockOf(web('old')) }, app('shop', web('new')));
  assert.is((await check(cwd, 'apps/shop', '--baseline-ref', 'HEAD')).status, 1);
  await syncguard(['lock', 'base/shop/all.yaml', '--lock', lock, '--accept', 'Deployment/web'], { cwd });
  assert.is((await check(cwd, 'apps/shop', '--baseline-ref', 'HEAD')).status, 0);
});

test("a single folder's config counts", async () => {
  const cwd = folderWith({
    ...app('shop', deployment('web', { chart: 'web-1.0' })),
    'apps/shop/syncguard.yaml': 'rules: {release-label-in-selector: error}\n',
  });
  assert.is((await check(cwd, 'apps/shop')).status, 1);
});

const said = (found) => found.map(({ application, severity, rule }) => `${application} ${severity} ${rule}`);
const plainApp = (name, manifests) => ({ [`${name}/all.yaml`]: toYaml(manifests) });

test('each folder is judged against its own past, though another has the same objects', async () => {
  const cwd = repository({ ...app('prod', web('old')), ...app('staging', web('old')) }, app('prod', web('new')));
  for (const order of [
    ['apps/prod', 'apps/staging'],
    ['apps/staging', 'apps/prod'],
  ]) {
    const errors = (await findings(cwd, ...order, '--baseline-ref', 'HEAD')).filter(
      ({ severity }) => severity === 'error',
    );
    assert.equal(said(errors), ['apps/prod error immutable-selector']);
    assert.is(errors[0].source.file, 'base/prod/all.yaml');
  }
});

test('folders that share their objects get one warning, and one that is named twice gets none', async () => {
  const cwd = folderWith({
    ...plainApp('a', [web('x'), service('web', { app: 'x' })]),
    ...plainApp('b', [web('x'), service('web', { app: 'x' })]),
  });
  assert.equal(said(await findings(cwd, 'a', 'b', '--first-install')), ['a warning duplicate']);
  assert.equal(await findings(cwd, 'a', './a/', '--first-install'), []);
});

test("one folder's lock says nothing of its sibling", async () => {
  const cwd = folderWith({
    ...plainApp('a', web('x')),
    'a/syncguard.lock': await lockOf(web('x')),
    ...plainApp('b', operator('cache')),
  });
  assert.is(said(await findings(cwd, 'a', 'b'))[0], 'b warning no-baseline');
  assert.match((await check(cwd, 'a', 'b')).stdout, '1 of 2 applications with no baseline');
});

test('an object that moves to another folder is still deployed', async () => {
  const other = deployment('other', { app: 'other' });
  const cwd = repository(plainApp('a', [web('old'), other]), { ...plainApp('a', other), ...plainApp('b', web('new')) });
  assert.equal(said(await findings(cwd, 'a', 'b', '--baseline-ref', 'HEAD')), ['b error immutable-selector']);
  writeFiles(cwd, {
    'a/syncguard.lock': await lockOf([web('old'), other]),
    'b/syncguard.lock': await lockOf(service('b', { app: 'b' })),
  });
  assert.equal(said(await findings(cwd, 'a', 'b')), ['b error immutable-selector']);
});

test('each of several folders has its own config', async () => {
  const versioned = (name) => plainApp(name, deployment(name, { chart: `${name}-1.0` }));
  const cwd = folderWith({
    ...versioned('a'),
    ...versioned('b'),
    'b/syncguard.yaml': 'rules: {release-label-in-selector: error}\n',
  });
  assert.equal(said(await findings(cwd, 'a', 'b', '--first-install')), [
    'b error release-label-in-selector',
    'a warning release-label-in-selector',
  ]);
});

test('operators that each fix themselves are no trouble to each other', async () => {
  const cwd = folderWith({ ...plainApp('a', operator('a')), ...plainApp('b', operator('b')) });
  assert.is((await check(cwd, 'a', 'b', '--first-install', '--fail-on', 'warning')).status, 0);
});

test("a neighbour's selector that spans namespaces is seen", async () => {
  const policy = object('cilium.io/v2', 'CiliumClusterwideNetworkPolicy', 'unnamed', {
    spec: { endpointSelector: { matchExpressions: [{ key: NAME, operator: 'DoesNotExist' }] } },
  });
  const spec = { namespaceSelector: { any: true }, selector: policy.spec.endpointSelector };
  const monitor = object('monitoring.coreos.com/v1', 'PodMonitor', 'unnamed', { spec }, { namespace: 'watch' });
  for (const neighbor of [policy, monitor]) {
    const cwd = folderWith({ ...plainApp('a', operator('a')), ...plainApp('b', neighbor) });
    const [{ message }] = (await findings(cwd, 'a', 'b', '--first-install')).filter(
      ({ rule }) => rule === 'selector-collision',
    );
    assert.match(message, 'Added syncguard.dev/workload=a');
  }
});

for (const [what, broken, cause] of [
  ['a build', { 'a/kustomization.yaml': 'resources: [typo.yaml]\n' }, 'kustomize build a failed'],
  ['a manifest', { 'a/all.yaml': 'broken: [' }, 'a/all.yaml:2: broken YAML'],
  ['a field of the wrong type', plainApp('a', deployment('a', { app: true })), 'must be a string'],
  ['a config', { 'a/syncguard.yaml': 'typo: 1\n' }, 'a/syncguard.yaml:1'],
  ['a lock', { 'a/syncguard.lock': 'lockVersion: 9\n' }, 'from a newer syncguard'],
]) {
  test(`${what} that fails hides no other application, and never passes`, async () => {
    const cwd = repository({ ...plainApp('a', deployment('a', { app: 'a' })), ...plainApp('b', web('old')) }, broken);
    const alone = await check(cwd, 'a', '--baseline-ref', 'HEAD');
    assert.equal([alone.status, alone.stdout], [2, '']);
    assert.match(alone.stderr, cause);
    const beside = await check(cwd, 'a', 'b', '--baseline-ref', 'HEAD');
    assert.is(beside.status, 2);
    for (const text of [cause, 'error a [not-rendered]', '1 of 2 applications not checked'])
      assert.match(beside.stdout, text);
    writeFiles(cwd, plainApp('b', web('new')));
    assert.is((await check(cwd, 'a', 'b', '--baseline-ref', 'HEAD')).status, 1);
  });
}

test('a path that is not there hides no other, and a lowered not-rendered lets the rest decide', async () => {
  const cwd = folderWith({ 'web.yaml': toYaml(web('x')) });
  const { applications } = JSON.parse((await check(cwd, 'web.yaml', 'gone', '--format', 'json')).stdout);
  assert.equal(
    applications.map(({ name, isChecked }) => [name, isChecked]),
    [
      ['web.yaml', true],
      ['gone', false],
    ],
  );
  writeFiles(cwd, { 'syncguard.yaml': 'rules: {not-rendered: warning}\n' });
  assert.is((await check(cwd, 'web.yaml', 'gone')).status, 0);
  assert.is((await check(cwd, 'web.yaml', 'gone', '--fail-on', 'not-rendered')).status, 1);
});

test('a lowered not-rendered never passes with nothing checked, and a build whose base is broken is still checked', async () => {
  const cwd = repository({ 'a/all.yaml': 'broken: [', 'syncguard.yaml': 'rules: {not-rendered: warning}\n' });
  for (const args of [[], ['typo.yaml'], ['a']]) assert.is((await check(cwd, ...args)).status, 2);
  writeFiles(cwd, plainApp('a', deployment('a', { app: 'a' }, { pods: { app: 'b' } })));
  const rules = (await findings(cwd, 'a', '--baseline-ref', 'HEAD')).map(({ rule }) => rule);
  assert.equal(rules, ['template-mismatch', 'not-rendered', 'no-baseline']);
});

test('a neighbour lifts no finding that a folder has alone', async () => {
  const selector = { app: 'web' };
  const cwd = folderWith({
    ...plainApp('a', [web('web'), deployment('worker', selector), service('front', selector)]),
    ...plainApp('b', deployment('front', { ...selector, role: 'front' })),
  });
  assert.is((await check(cwd, 'a', 'b', '--first-install', '--fail-on', 'unknown-owner')).status, 1);
});

test('a move from another folder lifts no refusal', async () => {
  const overlap = readFileSync(join(ROOT, 'examples/cluster-api/network-overlap/input.yaml'), 'utf8');
  const cwd = repository(
    { 'a/all.yaml': '#\n', 'b/all.yaml': overlap },
    { 'a/all.yaml': overlap, 'b/all.yaml': '#\n' },
  );
  assert.is((await check(cwd, 'a', 'b', '--baseline-ref', 'HEAD')).status, 1);
});

test('SARIF puts a failure at its own folder, and Mermaid draws a shared route once', async () => {
  const cwd = folderWith({ ...plainApp('a', operator('a')), ...plainApp('b', operator('a')), 'c/all.yaml': '[' });
  const [{ results }] = JSON.parse((await check(cwd, 'a', 'c', '--format', 'sarif')).stdout).runs;
  assert.is(results[0].locations[0].physicalLocation.artifactLocation.uri, 'c');
  const drawn = async (...paths) => (await syncguard(['explain', ...paths, '--format', 'mermaid'], { cwd })).stdout;
  assert.is(await drawn('a', 'b'), await drawn('a'));
});

test("a hook that changes folder in a linked work tree still finds the revision's files", async () => {
  const main = repository(app('shop', web('old')));
  const hook = '#!/bin/sh\ncd apps && syncguard check --baseline-ref HEAD shop\n';
  writeFileSync(join(main, '.git/hooks/pre-commit'), hook, { mode: 0o755 });
  const cwd = join(folderWith(), 'linked');
  git(main, 'worktree', 'add', '--quiet', cwd);
  writeFiles(cwd, app('shop', web('new')));
  const env = { PATH: imageBin() + delimiter + process.env.PATH };
  const { stderr } = await run('git', [...AUTHOR, 'commit', '--all', '--message', 'second'], { cwd, env });
  assert.match(stderr, 'refused against HEAD');
});

test('an empty folder is no error, but an empty stdin and a folder of folders are', async () => {
  const cwd = repository({
    'apps/built/kustomization.yaml': 'resources: []\n',
    'apps/plain/off.yaml': '# later\n',
    'apps/docs/README.md': '',
  });
  const { status, stdout } = await check(cwd, 'apps/built', 'apps/plain', 'apps/docs', '--baseline-ref', 'HEAD');
  assert.equal([status, stdout.match(/holds no objects/g).length], [0, 3]);
  assert.equal([(await check(cwd)).status, (await check(cwd, 'apps')).status], [2, 2]);
});

test('check edits no text, so a layout that cannot be edited does not stop it', async () => {
  const cwd = folderWith({ 'a.yaml': toYaml(operator('a')).replace('\n', '\r') });
  assert.is((await syncguard(['a.yaml'], { cwd })).status, 2);
  assert.is((await check(cwd, 'a.yaml')).status, 0);
});

test('a finding is at the file that the change touched, and an old warning is not repeated', async () => {
  const colliding = app('shop', [web('x'), deployment('other', { app: 'x' })]);
  const cwd = repository(colliding);
  assert.equal(await findings(cwd, 'apps/shop', '--baseline-ref', 'HEAD'), []);
  assert.is((await check(cwd, 'apps/shop', '--baseline-ref', 'HEAD', '--fail-on', 'selector-collision')).status, 1);
  writeFiles(cwd, { 'apps/shop/kustomization.yaml': 'resources: [../../base/shop]\ncommonLabels:\n  team: web\n' });
  const [first] = await findings(cwd, 'apps/shop', '--baseline-ref', 'HEAD');
  assert.equal([first.rule, first.source], ['immutable-selector', { file: 'apps/shop/kustomization.yaml', line: 3 }]);
});

test('a folder with a lock for each cluster is checked against each', async () => {
  const cwd = folderWith({
    'shop/web.yaml': toYaml(web('new')),
    'shop/prod.lock': await lockOf(web('old'), '--first-install'),
    'shop/locks/staging.lock': await lockOf(web('new'), '--first-install'),
    'shop/Chart.lock': 'digest: x\n',
  });
  const found = await findings(cwd, 'shop');
  assert.equal(
    found.map(({ rule, application }) => `${rule} ${application}`),
    ['immutable-selector shop (prod.lock)'],
  );
});

test("Helm's comment does not stand in for a file that was read", async () => {
  const cwd = folderWith({
    'out.yaml': `# Source: shop/templates/web.yaml\n${toYaml(web('new'))}`,
    'old.yaml': toYaml(web('old')),
  });
  assert.match(
    (await check(cwd, 'out.yaml', '--baseline', 'old.yaml', '--format', 'github')).stdout,
    /^::error file=out\.yaml,line=/,
  );
});

test('a declaration that was not followed is said, and can fail the check', async () => {
  const cwd = folderWith({
    'flux/all.yaml': toYaml([kustomization('a', './a'), helmRelease('b'), application('c', {})]),
  });
  const { status, stdout } = await check(cwd, 'flux');
  assert.is(status, 0);
  assert.match(stdout, /\[not-rendered\][^]*HelmRelease\/b in data[^]*3 declared applications not followed/);
  assert.is((await check(cwd, 'flux', '--fail-on', 'not-rendered')).status, 1);
});

test('given no paths, the action and the hook check the whole repository', async () => {
  const cwd = repository(app('shop', web('old')), app('shop', web('new')));
  const [{ runs }] = fromYaml(readFileSync(join(ROOT, 'action.yml'), 'utf8'));
  const inputs = {
    PATHS: '',
    BASELINE_REF: '',
    BASE_SHA: git(cwd, 'rev-parse', 'HEAD').trim(),
    FAIL_ON: 'error',
    ARGS: '',
  };
  const env = { PATH: toolPath(), GITHUB_ACTION_PATH: ROOT, GITHUB_STEP_SUMMARY: 'summary.md', ...inputs };
  const action = await run('bash', ['-eo', 'pipefail', '-c', runs.steps[1].run], { cwd, env });
  assert.match(action.stdout, /^::error file=base\/shop\/all\.yaml,line=6,[^]*1 of 1 application seen/);
  const [[{ entry, args }]] = fromYaml(readFileSync(join(ROOT, '.pre-commit-hooks.yaml'), 'utf8')).map((hooks) =>
    [hooks].flat(),
  );
  for (const own of [args, ['--offline']])
    assert.is((await check(cwd, ...entry.split(' ').slice(2), ...own)).status, 1);
  const piped = await run('sh', ['-c', `echo | syncguard check --baseline-ref HEAD`], {
    cwd,
    env: { PATH: imageBin() + delimiter + toolPath() },
  });
  assert.is(piped.status, 2);
});
