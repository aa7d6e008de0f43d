import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { postRenderer, runHelm } from '../support/helm.ts';
import { deployment, fromYaml, job, NAME, object, operator, pick, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const operators = [operator('backup'), operator('cache')];

for (const major of [3, 4]) {
  const test = suite(`Helm ${major}`);

  const template = (manifests, options, files) =>
    runHelm(major, manifests, ['template', 'shop', 'chart', ...postRenderer(major, options)], { files });

  test('rewrites, and each object keeps its source file', async () => {
    const { status, stdout, stderr } = await template(operators, ['--first-install']);
    assert.is(status, 0, stderr);
    assert.is(pick(fromYaml(stdout), 'Service/cache-webhook-service').spec.selector[NAME], 'cache');
    assert.equal(stdout.match(/^# Source: .*/gm), Array(4).fill('# Source: shop/templates/all.yaml'));
  });

  test('a chart that renders nothing passes, with or without a baseline', async () => {
    for (const options of [['--first-install'], []]) {
      const { status, stdout, stderr } = await template('{{ if .Values.enabled }}kind: Pod{{ end }}', options);
      assert.is(status, 0, stderr);
      assert.equal(fromYaml(stdout), []);
    }
  });

  test("a refusal's text reaches the user", async () => {
    const files = { 'old.yaml': toYaml(deployment('web', { app: 'web' })) };
    const { status, stdout, stderr, cwd } = await template(
      deployment('web', { app: 'shop' }),
      ['--baseline=old.yaml'],
      files,
    );
    assert.equal([status, stdout], [1, '']);
    assert.match(stderr, '+   app: shop');
    if (major === 4) assert.match(readFileSync(join(cwd, 'syncguard-report.txt'), 'utf8'), '+   app: shop');
  });

  test('so does the reason that it could not run', async () => {
    assert.match((await template(operators, [])).stderr, '--first-install, each in a --post-renderer-args');
    assert.match((await template(operators, ['--baseline=typo.yaml'])).stderr, 'typo.yaml: cannot read it');
    assert.match((await template(operators, ['--live'])).stderr, '--live needs --namespace');
    assert.match((await template(operators, ['--frist-install'])).stderr, "unknown option '--frist-install'");
  });

  test('a hook may have the name of another object, which is still compared', async () => {
    const hook = (phase) => ({ annotations: { 'helm.sh/hook': phase } });
    const settings = (mode, options) =>
      object('v1', 'ConfigMap', 'settings', { immutable: true, data: { mode } }, options);
    const chart = (mode) => [settings(mode), settings('setup', hook('pre-install')), settings('check', hook('test'))];
    const files = { 'old.yaml': toYaml(chart('fast')) };
    const args = ['--baseline=old.yaml', '--report=report.txt'];

    const same = await template(chart('fast'), args, files);
    assert.is(same.status, 0, same.stderr);
    assert.equal(
      fromYaml(same.stdout)
        .map(({ data }) => data.mode)
        .sort(),
      ['check', 'fast', 'setup'],
    );
    assert.not.match(readFileSync(join(same.cwd, 'report.txt'), 'utf8'), '[duplicate]');

    const changed = await template(chart('slow'), args, files);
    assert.is(changed.status, 1);
    assert.match(readFileSync(join(changed.cwd, 'report.txt'), 'utf8'), '[immutable-field]');

    const twice = await template([...chart('fast'), settings('fast')], args, files);
    assert.match(readFileSync(join(twice.cwd, 'report.txt'), 'utf8'), '[duplicate]');
  });

  test('a changed hook is no update, and --report keeps the findings of a pass', async () => {
    const hook = (image) =>
      job('migrate', { app: 'migrate' }, { image, annotations: { 'helm.sh/hook': 'pre-upgrade' } });
    const web = deployment('web', { 'helm.sh/chart': 'shop-1.0.0' });
    const { status, cwd } = await template([web, hook('shop:2')], ['--baseline=old.yaml', '--report=report.txt'], {
      'old.yaml': toYaml(hook('shop:1')),
    });
    assert.is(status, 0);
    assert.match(readFileSync(join(cwd, 'report.txt'), 'utf8'), '[release-label-in-selector]');
  });
}
