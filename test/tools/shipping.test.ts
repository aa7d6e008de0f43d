import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { bytecodeOf } from '../../src/start/loader.ts';
import { folderWith, ROOT, run } from '../support/cli.ts';
import { fromYaml } from '../support/manifests.ts';
import { imageBin } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { findTool } from '../support/tools.ts';

const test = suite('what is shipped');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

test("actionlint accepts the project's workflows", async () => {
  const { status, stdout } = await run(findTool('actionlint'), ['-oneline'], { cwd: ROOT });
  assert.equal(status, 0, stdout);
});

/** Runs the action's two steps against a release that holds these files. Its executable and npm only note their use. */
async function runAction(ref, { checksum, os = 'macOS', arch = 'ARM64' } = {}) {
  const cwd = folderWith({ syncguard: '#!/bin/sh\necho "released $1"\n', 'bin/npm': '#!/bin/sh\necho "npm $1"\n' });
  for (const name of ['syncguard', 'bin/npm']) chmodSync(join(cwd, name), 0o755);
  const archive = execFileSync('tar', ['-cz', 'syncguard'], { cwd });
  const name = 'syncguard-darwin-arm64.tar.gz';
  const sums = `${'0'.repeat(64)}  other.tgz\n${checksum ?? createHash('sha256').update(archive).digest('hex')}  ${name}\n`;
  const files = { [name]: archive, 'checksums.txt': sums };
  const server = createServer(({ url }, response) => {
    const file = files[url.replace('/acme/syncguard/releases/download/v1.2.3/', '')];
    response.writeHead(file ? 200 : 404).end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const env = {
    PATH: join(cwd, 'bin') + delimiter + process.env.PATH,
    GITHUB_SERVER_URL: `http://127.0.0.1:${server.address().port}`,
    ...{ GITHUB_ACTION_PATH: ROOT, GITHUB_OUTPUT: join(cwd, 'output'), GITHUB_STEP_SUMMARY: 'summary.md' },
    ...{ RUNNER_OS: os, RUNNER_ARCH: arch, RUNNER_TEMP: cwd, ACTION_REPOSITORY: 'acme/syncguard', ACTION_REF: ref },
  };
  const [install, check] = fromYaml(read('action.yml'))[0].runs.steps;
  const step = ({ run: script }, more) =>
    run('bash', ['-eo', 'pipefail', '-c', script], { cwd, env: { ...env, ...more } });
  const installed = await step(install).finally(() => server.close());
  if (!existsSync(env.GITHUB_OUTPUT)) return installed;
  return step(check, { EXECUTABLE: readFileSync(env.GITHUB_OUTPUT, 'utf8').trim().replace('executable=', '') });
}

test("the action runs its release's executable, and builds where there is none", async () => {
  assert.equal((await runAction('v1.2.3')).stdout, 'released check\n');
  for (const [ref, options] of [['main'], [''], ['v1.2.4'], ['v1.2.3', { os: 'Windows', arch: 'X64' }]])
    assert.match((await runAction(ref, options)).stdout, /built from its source.\nnpm ci\n$/);
});

test('the action stops at an executable that does not match its checksum', async () => {
  const { status, stdout } = await runAction('v1.2.3', { checksum: '1'.repeat(64) });
  assert.deepEqual([status, /^::error::.*checksum/.test(stdout)], [1, true], stdout);
});

/** What each shell offers for a command line. zsh's own helpers work only at a prompt, so they are stood in for. */
const SHELLS = {
  bash: (line) =>
    `source <(syncguard completion bash); COMP_WORDS=(${line.replace(/ $/, " ''")}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
     _syncguard; printf '%s\\n' "\${COMPREPLY[@]}"`,
  zsh: (line) =>
    `compdef() { :; }; _describe() { print -l -- \${\${(P)2}%%:*}; }; _files() { :; }; source <(syncguard completion zsh)
     words=(${line.replace(/ $/, " ''")}); CURRENT=$#words; _syncguard`,
  fish: (line) => `syncguard completion fish | source; complete -C '${line}' | string split -f1 \\t`,
};

for (const [shell, script] of Object.entries(SHELLS))
  test(`${shell} completes commands, options and their values`, async () => {
    for (const [line, expected] of [
      ['syncguard sc', 'scan'],
      ['syncguard argocd ', 'gate'],
      ['syncguard lock -n shop --rol', '--rolled-out'],
      ['syncguard scan --format ', 'github json markdown sarif text'],
      ...(shell === 'bash'
        ? [['syncguard scan --format = m', 'markdown']]
        : [['syncguard scan --format=m', '--format=markdown']]),
      ['syncguard explain dead', 'dead-selector'],
    ]) {
      const env = { PATH: imageBin() + delimiter + process.env.PATH };
      const { stdout, stderr } = await run(findTool(shell), ['-c', script(line)], { env });
      assert.equal(stdout.trim().split('\n').sort().join(' '), expected, `${line}: ${stderr}`);
    }
  });

test("V8 accepts the build's bytecode", async () => {
  const script = `const [name, bytecode] = process.argv.slice(1).map((path) => require('fs').readFileSync(path));
    console.log(new (require('vm').Script)(name.toString(), { cachedData: bytecode }).cachedDataRejected)`;
  for (const bundle of ['lib/main.js', 'lib/zod.js']) {
    const { stdout } = await run(process.execPath, ['-e', script, bundle, bytecodeOf(bundle)], {
      cwd: join(ROOT, 'dist'),
    });
    assert.equal(stdout, 'false\n');
  }
});
