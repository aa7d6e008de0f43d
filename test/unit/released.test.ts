// The files in fixtures/released are what the first release read and wrote. They never change.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readConfig } from '../../src/config/settings.ts';
import { readOperatorConfig } from '../../src/hosts/argocd/operator.ts';
import { ROOT, syncguard } from '../support/cli.ts';
import { suite } from '../support/suite.ts';

const test = suite('released formats');
const cwd = join(ROOT, 'test/fixtures/released');
const read = (name) => readFileSync(join(cwd, name), 'utf8');
const run = (...args) => syncguard([...args, 'manifests.yaml', '--namespace', 'shop'], { cwd });

/** Later releases may add fields and findings, and reword them. */
function assertHolds(now, released, at = 'the report') {
  if (typeof released !== 'object') return assert.equal(now, released, at);
  for (const [key, value] of Object.entries(released)) {
    if (key === 'message' || key === 'remedy') assert.equal(typeof now[key], 'string', `${at}.${key}`);
    else assertHolds(now[key], value, `${at}.${key}`);
  }
}

test('a lock half-way through a fix renders the same bytes, and is not stale', async () => {
  assert.equal((await run('--baseline', 'syncguard.lock')).stdout, read('output.yaml'));
  const { status, stderr } = await run('lock', '--check');
  assert.equal(status, 0, stderr);
});

test('the JSON report keeps its fields', async () => {
  const { stdout } = await run('check', '--baseline', 'syncguard.lock', '--format', 'json');
  assertHolds(JSON.parse(stdout), JSON.parse(read('report.json')));
});

test("the config and the Argo CD operator's open whole", async () => {
  const config = await readConfig(join(cwd, 'syncguard.yaml'));
  assert.equal(Object.keys(config).length, 9);
  const operator = await readOperatorConfig({ SYNCGUARD_OPERATOR_CONFIG: join(cwd, 'operator.yaml') });
  assertHolds(operator.config, config, 'the config');
  assertHolds(operator.sidecar, {
    kustomizeFlags: ['--enable-helm'],
    timeoutSeconds: 30,
    liveGate: { image: 'registry.example/syncguard:1', imagePullSecrets: ['pull'], serviceAccount: 'gate' },
  });
  assert.equal(operator.trusted[0].labels.get('tier'), 'gold');
});
