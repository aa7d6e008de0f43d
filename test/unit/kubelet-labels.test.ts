import * as assert from 'uvu/assert';
import { classOf, CONTROL, patchOf, provider, templateOf, topologyCluster } from '../support/cluster-api.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('Labels that a kubelet may not set');
const BOOTSTRAP = 'bootstrap.cluster.x-k8s.io';
const ROLE = 'node-role.kubernetes.io/batch=';
const said = (input) => sync(input).said('forbidden-kubelet-label');
const join = (kubeletExtraArgs) => ({ joinConfiguration: { nodeRegistration: { kubeletExtraArgs } } });
const talos = (label) => ({
  strategicPatches: [`machine:\n  kubelet:\n    extraArgs:\n      node-labels: "${label}"\n`],
});

const FORMS = [
  [`KubeadmConfig.${BOOTSTRAP}`, (label) => join({ 'node-labels': `a=b,${label}` })],
  [`KubeadmConfig.${BOOTSTRAP}`, (label) => join([{ name: 'node-labels', value: label }])],
  [
    `KubeadmControlPlane.${CONTROL}`,
    (label) => ({ kubeadmConfigSpec: { initConfiguration: join({ 'node-labels': label }).joinConfiguration } }),
  ],
  [`RKE2Config.${BOOTSTRAP}`, (label) => ({ agentConfig: { nodeLabels: [label] } })],
  [`RKE2ControlPlane.${CONTROL}`, (label) => ({ agentConfig: { kubelet: { extraArgs: [`--node-labels=${label}`] } } })],
  [`KThreesConfig.${BOOTSTRAP}`, (label) => ({ agentConfig: { kubeletArgs: [`node-labels=${label}`] } })],
  [`KThreesControlPlane.${CONTROL}`, (label) => ({ kthreesConfigSpec: { agentConfig: { nodeLabels: [label] } } })],
  [`K0sWorkerConfig.${BOOTSTRAP}`, (label) => ({ args: [`--labels=${label}`] })],
  [`K0sControllerConfig.${BOOTSTRAP}`, (label) => ({ args: [`--labels="${label}"`] })],
  [
    `K0sControlPlane.${CONTROL}`,
    (label) => ({ k0sConfigSpec: { args: [`--kubelet-extra-args="--node-labels=${label}"`] } }),
  ],
  [`TalosConfig.${BOOTSTRAP}`, talos],
  [
    `TalosControlPlane.${CONTROL}`,
    (value) => ({
      controlPlaneConfig: {
        controlplane: { configPatches: [{ path: '/machine/kubelet/extraArgs/node-labels', value }] },
      },
    }),
  ],
  [`EKSConfig.${BOOTSTRAP}`, (label) => ({ kubeletExtraArgs: { 'node-labels': label } })],
  [`NodeadmConfig.${BOOTSTRAP}`, (label) => ({ kubelet: { flags: [`--node-labels=${label}`] } })],
];

test('each bootstrap provider and its template is read', () => {
  for (const [type, specOf] of FORMS) {
    const [kind] = type.split('.');
    assert.equal(said(provider(type, specOf(ROLE))), [`warning ${kind}/edge`]);
    assert.equal(said(templateOf(type, specOf(ROLE))), [`warning ${kind}Template/standard`]);
    assert.equal(said(provider(type, specOf('example.com/role=batch'))), []);
  }
});

test("the kubelet's own list decides", () => {
  const isWarned = (key) => said(provider(FORMS[0][0], FORMS[0][1](`${key}=x`))).length > 0;
  const forbidden = [
    'kubernetes.io/role',
    'node-restriction.kubernetes.io/a',
    'a.k8s.io/b',
    'topology.kubernetes.io/rack',
    'node-role.kubernetes.io/${ROLE}',
  ];
  const allowed = [
    'kubernetes.io/os',
    'topology.kubernetes.io/zone',
    'node.kubernetes.io/a',
    'a.kubelet.kubernetes.io/b',
    'node.cluster.x-k8s.io/a',
    'kubernetes.io',
    'kubernetes.io/${KEY}',
    '${KIND}.kubernetes.io/a',
  ];
  assert.equal([...forbidden, ...allowed].filter(isWarned), forbidden);
});

test('other arguments, and labels that Talos sets itself, are left alone', () => {
  assert.equal(said(provider(FORMS[0][0], join([{ name: 'register-with-taints', value: `${ROLE}:NoSchedule` }]))), []);
  const strategicPatches = ['machine:\n  nodeLabels:\n    node-role.kubernetes.io/batch: ""\n'];
  assert.equal(said(provider(`TalosConfig.${BOOTSTRAP}`, { strategicPatches })), []);
});

test("a label that a class's patch passes on is found in the Cluster's variable", () => {
  const bootstrap = templateOf(`KubeadmConfig.${BOOTSTRAP}`, join({}));
  const operation = {
    path: '/joinConfiguration/nodeRegistration/kubeletExtraArgs/node-labels',
    valueFrom: { variable: 'labels' },
  };
  const patches = [patchOf(bootstrap, operation, { matchResources: { machineDeploymentClass: { names: ['*'] } } })];
  const topology = { workers: { machineDeployments: [{ class: 'small' }, { class: 'small' }] } };
  assert.equal(said([topologyCluster({ values: { labels: ROLE }, topology }), classOf({ bootstrap, patches })]), [
    'warning Cluster/edge',
  ]);
});
