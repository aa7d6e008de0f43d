import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { writeFiles } from '../support/cli.ts';
import { classUser, grant, namespaceWith, policy } from '../support/cluster-api.ts';
import { toYaml } from '../support/manifests.ts';
import { application, generate, lockOf } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';

const test = suite('cluster classes under Argo CD');
const TEAM_A = policy({ list: ['team-a'] });
const GOLD = policy({ selector: { matchLabels: { tier: 'gold' } } });
const user = classUser('shop');
const access = [grant('shop'), namespaceWith('shop', { tier: 'gold' })];
const committed = (config) => ({ 'apps/shop/syncguard.yaml': toYaml(config) });

/** The operator's config, with a grants file beside it. */
const mounting = (config, objects) => ({
  operator: { ...config, argocd: { grantsFile: 'grants.yaml' } },
  prepare: (repository) => writeFiles(join(repository, '../..'), { 'grants.yaml': toYaml(objects) }),
});

test('nothing in the repository grants access', async () => {
  for (const files of [
    application(user, committed(policy('all'))),
    application(user, committed({ rules: { 'cluster-class-denied': 'off' } })),
    application(classUser('shop', { annotations: { 'syncguard.dev/ignore': 'cluster-class-denied' } })),
    application([user, access], {
      'apps/shop/grants.yaml': toYaml(access),
      'apps/shop/syncguard.lock': await lockOf([user, access], '--deployed'),
    }),
  ]) {
    const { status, stdout, stderr } = await generate(files, mounting(GOLD, grant('other')));
    assert.equal([status, stdout], [1, ''], stderr);
    assert.match(stderr, 'ClusterClass platform/standard');
  }
});

test("a repository's policy does not lift the operator's ban on foreign classes", async () => {
  const operator = { rules: { 'foreign-cluster-class': 'error' } };
  assert.is((await generate(application(user, committed(policy('all'))), { operator })).status, 1);
});

test("the operator's file supplies grants and labels", async () => {
  for (const options of [mounting(TEAM_A, access[0]), mounting(GOLD, access[1])]) {
    const { status, stderr } = await generate(application(user), options);
    assert.is(status, 0, stderr);
  }
});

test('a selector policy without that file is a config error', async () => {
  const { status, stderr } = await generate(application(user), { operator: GOLD });
  assert.is(status, 2);
  assert.match(stderr, 'argocd.grantsFile');
});
