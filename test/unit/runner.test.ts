import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, run } from '../support/cli.ts';
import { suite } from '../support/suite.ts';

const test = suite('the test runner');

async function runSuite(body) {
  const source = `import { suite } from '${pathToFileURL(join(ROOT, 'test/support/suite.ts'))}';
    const test = suite('inner', { seconds: 0.2 });
    test('passes', () => {});
    ${body}`;
  const folder = folderWith({ 'inner.test.ts': source, 'package.json': '{"type": "module"}' });
  const { status, stdout } = await run(
    process.execPath,
    [join(ROOT, 'node_modules/tsx/dist/cli.mjs'), 'test/run.ts', folder],
    { cwd: ROOT },
  );
  return [status, stdout.trimEnd().split('\n').at(-1)];
}

test('ends a good run with the count', async () => {
  assert.equal(await runSuite(''), [0, '1 passed, 0 failed']);
});

test('fails a test that never settles', async () => {
  assert.equal(await runSuite(`test('hangs', () => new Promise(() => setInterval(() => {}, 50)));`), [
    1,
    '1 passed, 1 failed',
  ]);
});

test('fails a suite that cannot start', async () => {
  assert.equal(await runSuite(`test.before(() => { throw new Error('no server'); });`), [1, '0 passed, 2 failed']);
});
