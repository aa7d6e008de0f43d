import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, run } from '../support/cli.ts';
import { deployment, fromYaml, job, NAME, operator, pick, toYaml } from '../support/manifests.ts';
import { imageBin } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { findHelm } from '../support/tools.ts';

const operators = [operator('backup'), operator('cache')];

for (const major of [3, 4]) {
  const test = suite(`Helm ${major}`);

  /** Helm's stderr is a pipe, as it is in CI. */
  async function template(manifests, args, files = {}) {
    const helm = await findHelm(major);
    const cwd = folderWith({
      'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
      'chart/templates/all.yaml': toYaml(manifests),
      ...files,
    });
    const env = { PATH: imageBin() + delimiter + process.env.PATH, HOME: cwd };
    if (major === 4)
      assert.is((await run(helm, ['plugin', 'install', join(ROOT, 'helm-plugin')], { cwd, env })).status, 0);
    const rendererArgs = [...(major === 3 ? ['helm'] : []), ...args].map((arg) => `--post-renderer-args=${arg}`);
    const script = 'set -o pipefail; { "$@" 2>&1 >&3 | cat >&2; } 3>&1';
    return {
      cwd,
      ...(await run(
        'bash',
        ['-c', script, 'bash', helm, 'template', 'shop', 'chart', '--post-renderer', 'syncguard', ...rendererArgs],
        { cwd, env },
      )),
    };
  }

  test('rewrites, and each object keeps its source file', async () => {
    const { status, stdout, stderr } = await template(operators, ['--first-install']);
    assert.is(status, 0, stderr);
    assert.is(pick(fromYaml(stdout), 'Service/cache-webhook-service').spec.selector[NAME], 'cache');
    assert.equal(stdout.match(/^# Source: .*/gm), Array(4).fill('# Source: shop/templates/all.yaml'));
  });

  test("a refusal's text reaches the user", async () => {
    const files = { 'old.yaml': toYaml(deployment('web', { app: 'web' })) };
    const { status, stdout, stderr, cwd } = await template(
      deployment('web', { app: 'shop' }),
      ['--baseline=old.yaml'],
      files,
    );
    assert.equal([status, stdout], [1, '']);
    assert.match(stderr, 'changes app from "web" to "shop"');
    if (major === 4)
      assert.match(readFileSync(join(cwd, 'syncguard-report.txt'), 'utf8'), 'changes app from "web" to "shop"');
  });

  test('so does the reason that it could not run', async () => {
    assert.match((await template(operators, [])).stderr, '--first-install, each in a --post-renderer-args');
    assert.match((await template(operators, ['--baseline=typo.yaml'])).stderr, 'typo.yaml: cannot read it');
    assert.match((await template(operators, ['--live'])).stderr, '--live needs --namespace');
    assert.match((await template(operators, ['--frist-install'])).stderr, "unknown option '--frist-install'");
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
