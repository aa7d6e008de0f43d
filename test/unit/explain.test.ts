import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { RULE_IDS } from '../../src/rules/catalogue.ts';
import { ROOT, syncguard } from '../support/cli.ts';
import { deployment, object, operator, SCAFFOLD, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('explain');
const example = join(ROOT, 'examples/operators.yaml');
const flat = ({ stdout }) => stdout.replace(/^[│├└─ ]+/gm, '');
const explain = async (manifests, ...args) => flat(await syncguard(['explain', ...args], { input: toYaml(manifests) }));

test('follows a webhook through its Service to the pods, before and after, with the evidence', async () => {
  assert.match(
    flat(await syncguard(['explain', example])),
    [
      'ValidatingWebhookConfiguration/cache-validation',
      'Service/cache-webhook-service',
      'before control-plane=controller-manager',
      'after  app.kubernetes.io/name=cache,control-plane=controller-manager',
      '✓ pods of Deployment/cache-controller-manager (owner, by name)',
      '✗ pods of Deployment/backup-controller-manager (wrong, removed)',
    ].join('\n'),
  );
});

test('shows a wrong route that is still there while a fix waits', async () => {
  assert.match(
    flat(await syncguard(['explain', example, '--baseline', example, '--only', 'Service/cache-webhook-service'])),
    /^Selectors\n(.*\n){5}✗ pods of Deployment\/backup-controller-manager \(wrong, still reached\)\n\n/,
  );
});

test('explains a refused input too', async () => {
  const result = await syncguard(['explain'], {
    input: toYaml([operator('a')[0], operator('b')[0], service('hooks', SCAFFOLD)]),
  });
  assert.is(result.status, 1);
  assert.match(result.stdout, '? pods of Deployment/a-controller-manager (owner unknown)');
  assert.match(result.stderr, '[unknown-owner]');
});

test('marks exactly the wrong routes in Mermaid', async () => {
  const lines = (await syncguard(['explain', example, '--format', 'mermaid'])).stdout.split('\n');
  const links = lines.filter((line) => /-\.*->/.test(line));
  const marked = lines.flatMap((line) => /linkStyle (\d+)/.exec(line)?.[1] ?? []).map((index) => links[index]);
  assert.is(marked.length, 4);
  assert.equal(
    marked,
    links.filter((line) => line.includes('wrong, removed')),
  );
});

test('lists only a few of the pods that a selector reaches', async () => {
  const text = await explain(
    Array.from({ length: 40 }, (_, index) => operator(`op${index}`)),
    '--only',
    'Service/op39-webhook-service',
  );
  assert.match(text, /✓ pods of Deployment\/op39-.*\n(✗ .*\n){11}and 28 more/);
});

test("follows a Deployment's metadata, and shows no annotation's value", async () => {
  const text = await explain(
    deployment('web', { app: 'web' }, { labels: { team: 'pay' }, annotations: { note: 'hunter2' } }),
    '--propagate',
    'team',
  );
  assert.match(text, 'metadata.annotations → ReplicaSet: a change happens in place\nnote\n');
  assert.match(
    text,
    'spec.template.metadata.labels → ReplicaSet → Pod: a change restarts the pods\napp=web\nteam=pay (added)',
  );
});

test("follows Cluster API's metadata to the Node", async () => {
  const labels = { team: 'pay', 'node-role.kubernetes.io/worker': '' };
  const template = (name) =>
    object('infrastructure.cluster.x-k8s.io/v1beta2', 'AWSMachineTemplate', name, {
      spec: { template: { metadata: { labels: { made: name } } } },
    });
  const text = await explain([
    object('cluster.x-k8s.io/v1beta2', 'Cluster', 'prod', {
      spec: {
        topology: { classRef: { name: 'c' }, workers: { machineDeployments: [{ name: 'w', metadata: { labels } }] } },
      },
    }),
    object('cluster.x-k8s.io/v1beta2', 'ClusterClass', 'c', {
      spec: {
        controlPlane: { machineInfrastructure: { templateRef: { kind: 'AWSMachineTemplate', name: 'classy' } } },
      },
    }),
    template('classy'),
    template('plain'),
  ]);
  const way =
    'machineDeployments[0].metadata.labels → MachineDeployment → MachineSet → Machine → infrastructure machine → bootstrap config';
  assert.match(text, `${way}: a change happens in place\nteam=pay\n`);
  assert.match(text, `${way} → Node: a change happens in place\nnode-role.kubernetes.io/worker=\n`);
  assert.match(text, 'a change replaces the machines of every Cluster of its class\nmade=classy');
  assert.match(text, 'a change reaches only new machines\nmade=plain');
});

test("prints a rule's page, and lists the rules for an unknown one", async () => {
  assert.match(
    (await syncguard(['explain', 'wide-selector'])).stdout,
    /^## wide-selector\n[^]*Consequence: [^]*Remedy: /,
  );
  const { status, stderr } = await syncguard(['explain', 'wide-selectors']);
  assert.is(status, 2);
  assert.match(stderr, RULE_IDS.join(', '));
});

test('every command has help with examples', async () => {
  const commands = [
    ...(await syncguard(['--help'])).stdout
      .split('Commands:')[1]
      .split('Examples:')[0]
      .matchAll(/^ {2}([a-z]+)/gm),
  ].map(([, name]) => name);
  assert.equal(commands, [
    'scan',
    'check',
    'explain',
    'lock',
    'migrate',
    'argocd',
    'flux',
    'controller',
    'overlay',
    'helm',
    'completion',
    'help',
  ]);
  for (const { stdout } of await Promise.all(commands.slice(0, -1).map((name) => syncguard([name, '--help']))))
    assert.match(stdout, /Examples:\n.*syncguard/);
});
