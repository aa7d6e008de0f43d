import * as assert from 'uvu/assert';
import { job } from '../support/manifests.ts';
import { application, generate, lockOf } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';

const test = suite("the sidecar and the destination's release");

function suspended(cpu) {
  const made = job('batch');
  made.spec.suspend = true;
  made.spec.template.spec.containers[0].resources = { limits: { cpu } };
  return made;
}

test('against a lock, the version that Argo CD gives decides', async () => {
  const lock = await lockOf(suspended(1), '--first-install');
  const files = { ...application(suspended(2)), 'apps/shop/syncguard.lock': lock };
  const [earlier, later] = await Promise.all(
    ['1.35', '1.36'].map((KUBE_VERSION) => generate(files, { env: { KUBE_VERSION } })),
  );
  assert.equal([earlier.status, later.status], [1, 0], earlier.stderr + later.stderr);
  assert.match(earlier.stderr, 'spec.template is immutable');
});
