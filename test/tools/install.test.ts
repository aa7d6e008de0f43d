import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, run } from '../support/cli.ts';
import { fromYaml, NAME, pick } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('installed outside the checkout', { seconds: 600 });

// npm needs the user's own registry settings, but not those that `npm run` adds for this package.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name)),
);

async function npm(cwd, ...args) {
  const { status, stderr } = await run('npm', args, { cwd, env });
  assert.is(status, 0, stderr);
}

async function fixesTheExample(command) {
  const { status, stdout, stderr } = await run(command, ['--first-install', '--config', 'config.yaml'], {
    input: readFileSync(join(ROOT, 'examples/operators.yaml')),
    cwd: folderWith({ 'config.yaml': 'propagate: [team]\n' }),
  });
  assert.is(status, 0, stderr);
  assert.is(pick(fromYaml(stdout), 'Service/cache-webhook-service').spec.selector[NAME], 'cache');
}

test('from npm pack', async () => {
  const folder = folderWith();
  await npm(ROOT, 'pack', '--pack-destination', folder);
  await npm(folder, 'install', '--global', '--prefix', folder, `./${readdirSync(folder)[0]}`);
  await fixesTheExample(join(folder, 'bin/syncguard'));
});

test('from a git URL', async () => {
  const folder = folderWith({ 'package.json': '{}' });
  await npm(folder, 'install', `git+${pathToFileURL(ROOT)}`);
  await fixesTheExample(join(folder, 'node_modules/.bin/syncguard'));
});

test('globally, from a git URL', async () => {
  const folder = folderWith();
  await npm(folder, 'install', '--global', '--prefix', folder, `git+${pathToFileURL(ROOT)}`);
  await fixesTheExample(join(folder, 'bin/syncguard'));
});
