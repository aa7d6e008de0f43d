import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { ROOT, syncguard } from '../support/cli.ts';
import { fromYaml, NAME, pick, SCAFFOLD } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';
import { kustomizeBuild } from '../support/tools.ts';

const test = suite('kustomize build | syncguard');
const rendered = join(ROOT, 'examples/operators.yaml');

test('examples/operators.yaml is what kustomize builds', async () => {
  assert.fixture(readFileSync(rendered, 'utf8'), await kustomizeBuild('examples/operators'));
});

test('gives each operator and its webhook Service a selector of its own', async () => {
  const { status, stdout, stderr } = await syncguard(['--first-install'], {
    input: await kustomizeBuild('examples/operators'),
  });
  assert.is(status, 0);
  assert.match(stderr, /Webhook calls reach the wrong pod[^]*serves ValidatingWebhookConfiguration\/backup-validation/);
  for (const name of ['backup', 'cache']) {
    const labels = { ...SCAFFOLD, [NAME]: name };
    const { spec } = pick(fromYaml(stdout), `Deployment/${name}-controller-manager`);
    assert.equal([spec.selector.matchLabels, spec.template.metadata.labels], [labels, labels]);
    assert.equal(pick(fromYaml(stdout), `Service/${name}-webhook-service`).spec.selector, labels);
  }
});

test('refuses a label that leaks into a deployed selector', async () => {
  const { status, stdout, stderr } = await syncguard(['--baseline', rendered], {
    input: await kustomizeBuild('examples/selector-change'),
  });
  assert.equal([status, stdout], [1, '']);
  assert.match(stderr, '+   team: storage');
});
