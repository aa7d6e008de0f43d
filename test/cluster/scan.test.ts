import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import Ajv04 from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, syncguard } from '../support/cli.ts';
import { controlPlane, freePort, until } from '../support/control-plane.ts';
import { addCrds, crd, removeCrds } from '../support/custom-kinds.ts';
import { watchEndpoints } from '../support/endpoints.ts';
import { budget, deployment, NAME, object, operator, SCAFFOLD, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('scan, under the documented role');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const RBAC = 'rbac.authorization.k8s.io';
const lastLine = ({ stdout }) => stdout.trimEnd().split('\n').at(-1);

function assertValid(schemaPath, value, Validator = Ajv) {
  const ajv = addFormats(new Validator({ strict: false, unicodeRegExp: false }));
  assert.ok(ajv.validate(JSON.parse(read(schemaPath)), value), ajv.errorsText());
}

const binding = (role, name, home, namespace) =>
  object(
    `${RBAC}/v1`,
    namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    `${home}-${name}-${role}`,
    {
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
      subjects: [{ kind: 'ServiceAccount', name, namespace: home }],
    },
    { namespace },
  );

/** Scans as a new account in `home`. Each grant is a role, and a namespace unless it is cluster-wide. */
async function account(name, home, ...grants) {
  const cluster = await controlPlane();
  const bindings = grants.map(([role, namespace]) => binding(role, name, home, namespace));
  await cluster.apply(
    '',
    `${read('examples/rbac/scan.yaml')}---\n${toYaml([object('v1', 'ServiceAccount', name, {}, { namespace: home }), bindings])}`,
  );
  const kubeconfig = cluster.kubeconfigFor({
    user: { token: await cluster.tokenOf(home, name) },
    context: { namespace: home },
  });
  const scan = (args = [], options) => syncguard(['scan', '--kubeconfig', kubeconfig, ...args], options);
  const report = async (...args) => JSON.parse((await scan(['--format', 'json', ...args])).stdout);
  return { scan, report };
}

async function settled(cluster, namespace, name, pods) {
  const endpoints = await watchEndpoints(cluster, namespace);
  await until(`${name} to have ${pods} endpoints`, () => endpoints.readyPods(name).length === pods);
  endpoints.stop();
}

/** Two colliding operators, of which Argo CD deploys one and Helm the other, and a namespace with nothing wrong. */
async function setUp() {
  const cluster = await controlPlane();
  const [faulty, sound] = [await cluster.newNamespace(), await cluster.newNamespace()];
  const tracked = { 'argocd.argoproj.io/tracking-id': `backup:/Service:${faulty}/backup-webhook-service` };
  const released = { 'meta.helm.sh/release-name': 'cache', 'meta.helm.sh/release-namespace': faulty };
  const clientConfig = { service: { name: 'backup-webhook-service', namespace: faulty } };
  await cluster.apply(faulty, [
    deployment('backup-controller-manager', SCAFFOLD),
    service('backup-webhook-service', SCAFFOLD, { annotations: tracked }),
    deployment('cache-controller-manager', SCAFFOLD, { annotations: released, spec: { replicas: 2 } }),
    budget('cache', SCAFFOLD, { annotations: released }),
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', `backup-${faulty}`, {
      webhooks: [{ name: 'backup.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'], clientConfig }],
    }),
  ]);
  await cluster.apply(sound, [deployment('web', { app: 'web' }), service('web', { app: 'web' })]);
  await Promise.all([settled(cluster, faulty, 'backup-webhook-service', 3), settled(cluster, sound, 'web', 1)]);
  return { cluster, faulty, sound, ...(await account('everywhere', sound, ['syncguard-scan'])) };
}

let shared;
const stage = () => (shared ??= setUp());

test('lists what reaches the wrong pods, with its owner, and reads everything that it asks for', async () => {
  const { faulty, sound, report } = await stage();
  const whole = await report();
  assertValid('schema/report.schema.json', whole);
  assert.equal(whole.scan.notRead, []);
  assert.ok([faulty, sound].every((each) => whole.scan.namespaces.includes(each)));
  const [webhook, disruption, ...rest] = whole.findings.filter(({ object }) =>
    [faulty, sound].includes(object?.namespace),
  );
  const release = { tool: 'helm', kind: 'Release', name: 'cache', namespace: faulty };
  assert.equal(webhook.live, {
    impact: 'webhook',
    owner: { tool: 'argocd', kind: 'Application', name: 'backup' },
    pods: 3,
    wrongPods: 2,
    workloads: [
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        namespace: faulty,
        name: 'cache-controller-manager',
        pods: 2,
        owner: release,
      },
    ],
  });
  assert.match(
    webhook.message,
    `2 of its 3 pods are wrong: 2 of Deployment/cache-controller-manager (Helm release ${faulty}/cache)`,
  );
  assert.match(
    webhook.remedy,
    `${NAME}=backup to the pod template of Deployment/backup-controller-manager. Once it has rolled out, add that to the selector in the source of Application backup`,
  );
  assert.equal([disruption.live.impact, disruption.live.owner, rest], ['budget', release, []]);
});

test('has every format', async () => {
  const { faulty, scan } = await stage();
  const cwd = folderWith();
  const [text, github, markdown] = await Promise.all(
    [['sarif', '--report', 'out'], ['github'], ['markdown']].map((args) =>
      scan(['-n', faulty, '--format', ...args], { cwd }),
    ),
  );
  const subject = `Service/backup-webhook-service in ${faulty}, of Application backup`;
  assert.ok(text.stdout.startsWith(`warning ${subject} [wide-selector]\n`), text.stdout);
  assert.is(lastLine(text), 'syncguard scanned cluster test: 2 objects with wrong pods; 3 pods in 1 namespace seen');
  assert.ok(github.stdout.startsWith(`::warning title=syncguard wide-selector::${subject}: `), github.stdout);
  assert.match(markdown.stdout, `- **warning** \`wide-selector\` **${subject}**: `);
  const sarif = JSON.parse(readFileSync(join(cwd, 'out'), 'utf8'));
  assertValid('node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json', sarif, Ajv04);
  const { uri } = sarif.runs[0].results[0].locations[0].physicalLocation.artifactLocation;
  assert.is(uri, `test/${faulty}/Service/backup-webhook-service`);
});

test('fails by --fail-on or the config', async () => {
  const { faulty, sound, scan } = await stage();
  const configured = (severity) => ({ files: { 'syncguard.yaml': `rules: { wide-selector: ${severity} }\n` } });
  const runs = await Promise.all([
    scan(['-n', faulty]),
    scan(['-n', faulty, '--fail-on', 'warning']),
    scan(['-n', sound, '--fail-on', 'note']),
    scan(['-n', faulty], configured('error')),
    scan(['-n', faulty, '--fail-on', 'note'], configured('"off"')),
  ]);
  assert.equal(
    runs.map(({ status }) => status),
    [0, 1, 0, 1, 0],
  );
  assert.is(runs[2].stdout, 'syncguard scanned cluster test: no wrong pods; 1 pod in 1 namespace seen\n');
});

test('names the namespaces and kinds that it may not read', async () => {
  const { cluster, faulty, sound } = await stage();
  const role = (name, ...resources) =>
    object(`${RBAC}/v1`, 'ClusterRole', name, { rules: [{ apiGroups: [''], resources, verbs: ['list'] }] });
  await cluster.apply('', [role('scan-namespaces', 'namespaces'), role('scan-core', 'pods', 'services')]);
  const { scan, report } = await account(
    'lister',
    sound,
    ['scan-namespaces'],
    ['syncguard-scan', sound],
    ['scan-core', faulty],
  );
  const [text, { scan: coverage }] = await Promise.all([scan(['--fail-on', 'not-compared']), report()]);
  assert.equal(coverage.namespaces, [faulty, sound].sort());
  const missed = (namespace) => coverage.notRead.filter((each) => each.namespace === namespace).map(({ kind }) => kind);
  assert.equal(
    [missed(sound), missed(faulty).includes('Pod'), missed('kube-system').includes('Pod')],
    [[], false, true],
  );
  assert.is(text.status, 1);
  assert.match(text.stdout, new RegExp(`forbidden to list .*Deployment.apps.* in 1 namespace: ${faulty}\\.`));
  assert.match(text.stdout, /forbidden to list .*Pod, .* in \d+ namespaces: .*kube-system/);
  // The pods alone show whose they are.
  assert.match(text.stdout, 'meant for Deployment/backup-controller-manager (by name), but 2 of its 3 pods are wrong');
  assert.match(
    lastLine(text),
    /^syncguard scanned part of .* in what it read; .*; not read: \d+ namespaces, part of 1 namespace, 3 kinds$/,
  );
});

test("a tenant gets its context's namespace, and no word that the rest is clean", async () => {
  const { faulty, sound } = await stage();
  const { scan } = await account('tenant', sound, ['syncguard-scan', sound]);
  const [all, own, foreign] = await Promise.all([
    scan(),
    scan(['-n', sound, '--fail-on', 'warning']),
    scan(['-n', faulty]),
  ]);
  assert.match(all.stdout, "Only the context's namespace was tried for ");
  assert.match(
    lastLine(all),
    'no wrong pods in what it read; 1 pod in 1 namespace seen; not read: namespaces that it cannot list',
  );
  assert.is(own.status, 0);
  assert.equal([foreign.status, foreign.stdout], [2, '']);
  assert.match(foreign.stderr, /nothing could be scanned: .*pods: forbidden/);
});

test('a namespace that does not exist, no rights and no server are never clean', async () => {
  const { cluster, sound, scan } = await stage();
  const rules = [{ apiGroups: [''], resources: ['pods', 'services'], verbs: ['list'] }];
  await cluster.apply('', object(`${RBAC}/v1`, 'ClusterRole', 'scan-blind', { rules }));
  const [blind, nobody] = await Promise.all([account('blind', sound, ['scan-blind']), account('nobody', sound)]);
  const closed = cluster.kubeconfigFor({ cluster: { server: `https://127.0.0.1:${await freePort()}` } });
  for (const [run, cause] of [
    [scan(['-n', 'typo']), 'there is no namespace typo'],
    [blind.scan(['-n', 'typo']), 'whether it exists could not be read'],
    [nobody.scan(), 'nothing could be scanned'],
    [syncguard(['scan', '--kubeconfig', closed]), 'ECONNREFUSED'],
  ]) {
    const { status, stdout, stderr } = await run;
    assert.equal([status, stdout], [2, '']);
    assert.match(stderr, cause);
  }
});

test('a broken aggregated API and a malformed policy do not stop it', async () => {
  const { cluster, faulty, report } = await stage();
  const [group, version] = ['projectcalico.org', 'v3'];
  const definitions = [crd('Server', 'servers', 'policy.linkerd.io', 'Namespaced')];
  const broken = object('apiregistration.k8s.io/v1', 'APIService', `${version}.${group}`, {
    spec: {
      group,
      version,
      groupPriorityMinimum: 100,
      versionPriority: 1,
      service: { name: 'absent', namespace: faulty },
    },
  });
  await addCrds(cluster, definitions);
  await cluster.apply('', broken);
  try {
    const server = object('policy.linkerd.io/v1', 'Server', 'odd', { spec: { podSelector: 'all' } });
    await cluster.api.create(`/apis/policy.linkerd.io/v1/namespaces/${faulty}/servers`, server);
    const { scan, findings } = await until('discovery', () =>
      report('-n', faulty).then((each) => each.scan.notRead.length > 1 && each),
    );
    assert.equal(scan.notRead, [
      ...['', 'StagedKubernetes', 'Staged'].map((start) => ({
        kind: `${start}NetworkPolicy.${group}`,
        cause: 'failed',
      })),
      { kind: 'Server.policy.linkerd.io', namespace: faulty, cause: 'failed' },
    ]);
    assert.is(scan.faulty, 2);
    assert.match(findings.at(-1).message, 'Server/odd: spec.podSelector must be a map');
  } finally {
    await cluster.kubectl(['delete', '-f', '-'], broken);
    await removeCrds(cluster, definitions);
    await until('the API to go', async () =>
      (await cluster.api.get('/apis')).groups.every(({ name }) => name !== group),
    );
  }
});

test("follows syncguard's own fix from its first step to its end", async () => {
  const { cluster, report } = await stage();
  const namespace = await cluster.newNamespace();
  const input = toYaml([operator('backup'), operator('cache')]);
  const sync = async () => {
    const { stdout } = await syncguard(['--live', '--kubeconfig', cluster.kubeconfig, '-n', namespace], { input });
    await cluster.apply(namespace, stdout);
  };
  const advice = async () => (await report('-n', namespace)).findings.map(({ remedy }) => remedy).sort();
  await cluster.apply(namespace, input);
  await settled(cluster, namespace, 'backup-webhook-service', 2);
  const isNew = ({ metadata }) => metadata.namespace === namespace;
  cluster.kubelet.stalled.add(isNew);
  try {
    await sync();
    assert.match(
      (await advice())[0],
      `Let the rollout of Deployment/backup-controller-manager finish: ${NAME}=backup is on 0 of its 1 pod`,
    );
  } finally {
    cluster.kubelet.stalled.delete(isNew);
  }
  for (const name of ['backup', 'cache'])
    await cluster.kubectl(['rollout', 'status', '-n', namespace, `deployment/${name}-controller-manager`]);
  assert.match(
    (await advice())[0],
    new RegExp(`^Add ${NAME}=backup, which its own pods have.* that is the second step`),
  );
  await sync();
  assert.equal(await advice(), []);
});
