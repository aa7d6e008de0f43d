import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { formatPath, withValue } from '../../src/manifests/value.ts';
import { toReport } from '../../src/report/model.ts';
import { verdictOf } from '../../src/report/verdict.ts';
import { folderWith, syncguard } from '../support/cli.ts';
import {
  classOf,
  classUser,
  cluster,
  CONTROL,
  patchOf,
  provider,
  templateOf,
  topologyCluster,
  valuesOf,
  VERSIONS,
} from '../support/cluster-api.ts';
import { toYaml } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('ClusterClass networks');
const [INSIDE, APART] = ['172.20.8.0/24', '172.30.8.0/24'];
const subnets = (...cidrs) => templateOf('OpenStackCluster', { managedSubnets: cidrs.map((cidr) => ({ cidr })) });
const infra = subnets(APART);
const CIDR = '/managedSubnets/0/cidr';
const fromVariable = (variable, more) => patchOf(infra, { op: 'replace', path: CIDR, valueFrom: { variable } }, more);
const setTo = (value, more) => patchOf(infra, { op: 'replace', path: CIDR, value }, more);
const EXTERNAL = { name: 'extension', external: { generatePatchesExtension: 'generate' } };
const MYSTERY = '{{ sha256sum .builtin.cluster.name }}';

/** The condition's status, then each overlap's severity and place. */
function outcome(input, options) {
  const result = sync(input, options);
  const found = result.findings
    .filter(({ rule }) => rule === 'network-overlap')
    .map(({ severity, object, path }) => `${severity} ${object.kind} ${formatPath(path ?? [])}`.trim());
  return [...toReport(verdictOf([result])).clusters.map(({ conditions }) => conditions[0].status), ...found].join(', ');
}

const IN_TEMPLATE = 'OpenStackClusterTemplate spec.template.spec.managedSubnets[0].cidr';
const IN_VARIABLE = 'Cluster spec.topology.variables[0].value';
const inPatch = (index, key) => `ClusterClass spec.patches[${index}].definitions[0].jsonPatches[0].${key}`;
const SCHEMA = 'ClusterClass spec.variables[0].schema.openAPIV3Schema';
const nested = { net: { properties: { cidr: { default: INSIDE } } } };

/** The class, the Cluster's variables, and the outcome. */
const CASES = {
  'a clean template': [{}, {}, 'True'],
  'a template': [{ infra: subnets(INSIDE) }, {}, `False, error ${IN_TEMPLATE}`],
  'a value': [{ patches: [setTo(INSIDE)] }, {}, `False, error ${inPatch(0, 'value')}`],
  'a patch that mends the template': [{ infra: subnets(INSIDE), patches: [setTo(APART)] }, {}, 'True'],
  'the later of two patches': [{ patches: [setTo(INSIDE), setTo(APART)] }, {}, 'True'],
  'a variable': [
    { variables: { net: { default: APART } }, patches: [fromVariable('net')] },
    { net: INSIDE },
    `False, error ${IN_VARIABLE}`,
  ],
  'a default': [
    { variables: { net: { example: INSIDE, default: INSIDE } }, patches: [fromVariable('net')] },
    {},
    `False, error ${SCHEMA}.default`,
  ],
  'a nested default': [
    { variables: nested, patches: [fromVariable('net.cidr')] },
    { net: {} },
    `False, error ${SCHEMA}.properties.cidr.default`,
  ],
  'a nested default with no map around it': [
    { variables: nested, patches: [fromVariable('net.cidr', { enabledIf: '{{ if .net }}true{{ end }}' })] },
    {},
    'True',
  ],
  'an item of a variable': [
    { patches: [fromVariable('net.all[1]')] },
    { net: { all: [APART, INSIDE] } },
    `False, error ${IN_VARIABLE}.all[1]`,
  ],
  'a built-in variable': [
    { patches: [fromVariable('builtin.cluster.network.pods[0]')] },
    {},
    'False, error Cluster spec.clusterNetwork.pods.cidrBlocks[0]',
  ],
  'a variable that is not set': [{ patches: [fromVariable('net')] }, {}, 'Unknown'],
  'a placeholder': [{ patches: [fromVariable('net')] }, { net: '${NET}' }, 'Unknown'],
  "a placeholder's default": [
    { patches: [fromVariable('net')] },
    { net: `\${NET:=${INSIDE}}` },
    `Unknown, warning ${IN_VARIABLE}`,
  ],
  'a Go template': [
    {
      patches: [
        patchOf(infra, {
          path: '/managedSubnets',
          valueFrom: { template: '{{ range .all }}\n- cidr: {{ . }}{{ end }}' },
        }),
      ],
    },
    { all: [APART, INSIDE] },
    `False, error ${IN_VARIABLE}[1]`,
  ],
  'an address that a Go template puts together': [
    { patches: [patchOf(infra, { path: CIDR, valueFrom: { template: '172.{{ .n }}.8.0/24' } })] },
    { n: 20 },
    `False, error ${inPatch(0, '').slice(0, -1)}`,
  ],
  'an item that is put first': [
    { infra: subnets(INSIDE), patches: [patchOf(infra, { path: '/managedSubnets/0', value: { cidr: APART } })] },
    {},
    `False, error ${IN_TEMPLATE}`,
  ],
  'an item that is removed': [
    { infra: subnets(INSIDE, APART), patches: [patchOf(infra, { op: 'remove', path: '/managedSubnets/0' })] },
    {},
    'True',
  ],
  'a patch that is enabled': [
    { patches: [setTo(INSIDE, { enabledIf: '{{ .on }}' })] },
    { on: true },
    `False, error ${inPatch(0, 'value')}`,
  ],
  'a patch that is not': [{ patches: [setTo(INSIDE, { enabledIf: '{{ .on }}' })] }, { on: false }, 'True'],
  'a patch that may be': [{ infra: subnets(INSIDE), patches: [setTo(APART, { enabledIf: MYSTERY })] }, {}, 'Unknown'],
  'an item that may be added': [
    {
      infra: subnets(INSIDE),
      patches: [patchOf(infra, { path: '/managedSubnets/-', value: {} }, { enabledIf: MYSTERY })],
    },
    {},
    `False, error ${IN_TEMPLATE}`,
  ],
  'an item that may be removed': [
    {
      infra: subnets(APART, INSIDE),
      patches: [patchOf(infra, { op: 'remove', path: '/managedSubnets/0' }, { enabledIf: MYSTERY }), setTo(APART)],
    },
    {},
    'Unknown',
  ],
  'an unknown value above the network': [
    { patches: [patchOf(infra, { path: '', valueFrom: { template: MYSTERY } })] },
    {},
    'Unknown',
  ],
  'an unknown value elsewhere': [
    { patches: [patchOf(infra, { path: '/tags', valueFrom: { template: MYSTERY } })] },
    {},
    'True',
  ],
  'a patch for other resources': [{ patches: [setTo(INSIDE, { matchResources: { controlPlane: true } })] }, {}, 'True'],
  'a patch for another version': [
    { patches: [patchOf({ ...infra, apiVersion: 'other/v1' }, { path: CIDR, value: INSIDE })] },
    {},
    'True',
  ],
  'an external patch': [{ patches: [EXTERNAL] }, {}, 'Unknown'],
  'an overlap before an external patch': [
    { infra: subnets(INSIDE), patches: [EXTERNAL] },
    {},
    `Unknown, warning ${IN_TEMPLATE}`,
  ],
  'an overlap after an external patch': [
    { patches: [EXTERNAL, setTo(INSIDE)] },
    {},
    `False, error ${inPatch(1, 'value')}`,
  ],
  'an extension that only validates': [
    { patches: [{ name: 'check', external: { validateExtension: 'check' } }] },
    {},
    'True',
  ],
};

for (const [title, [parts, values, expected]] of Object.entries(CASES)) {
  test(title, () => {
    for (const version of VERSIONS)
      assert.is(outcome([topologyCluster({ values, version }), classOf({ infra, ...parts, version })]), expected);
  });
}

test('a switch that a patch may set leaves the network unknown', () => {
  const aws = templateOf('AWSCluster', {});
  const patches = [patchOf(aws, { path: '/network/vpc/id', value: 'vpc-1' }, { enabledIf: MYSTERY })];
  const known = templateOf('AWSCluster', { network: { vpc: { cidrBlock: APART } } });
  assert.equal(
    [patches, []].map((each) => outcome([topologyCluster(), classOf({ infra: known, patches: each })])),
    ['Unknown', 'True'],
  );
});

test('each group of machines has its own overrides and selectors', () => {
  const machines = templateOf('VSphereMachine', { network: { devices: [{ ipAddrs: ['172.30.8.1'] }] } });
  const operation = { path: '/network/devices/0/ipAddrs/-', valueFrom: { variable: 'address' } };
  const variables = { overrides: valuesOf({ address: '172.20.8.1' }) };
  const run = (matchResources, topology, version) =>
    outcome([
      topologyCluster({ values: { address: '172.30.8.2' }, topology, version }),
      classOf({
        machines,
        controlMachines: machines,
        pool: machines,
        version,
        patches: [patchOf(machines, operation, { matchResources })],
      }),
    ]);
  const at = (path) => `False, error Cluster spec.topology.${path}.variables.overrides[0].value`;
  for (const version of VERSIONS) {
    const workers = { machineDeployments: [{ class: 'small' }, { class: 'small', variables }] };
    for (const name of ['small', '*', 'sm*', '*ll'])
      assert.is(
        run({ machineDeploymentClass: { names: [name] } }, { workers }, version),
        at('workers.machineDeployments[1]'),
      );
    assert.is(run({ machineDeploymentClass: { names: ['large'] }, controlPlane: true }, { workers }, version), 'True');
    assert.is(run({ controlPlane: true }, { controlPlane: { variables } }, version), at('controlPlane'));
    const pools = { workers: { machinePools: [{ class: 'spot', variables }] } };
    assert.is(run({ machinePoolClass: { names: ['spot'] } }, pools, version), at('workers.machinePools[0]'));
    assert.is(run({}, { workers: { machineDeployments: [{ class: 'absent' }] } }, version), 'Unknown');
  }
});

test("a class's control plane gives its ranges and defaults", () => {
  const networking = { serviceSubnet: INSIDE };
  const kubeadm = templateOf(`KubeadmControlPlane.${CONTROL}`, {
    kubeadmConfigSpec: { clusterConfiguration: { networking } },
  });
  assert.match(
    outcome([topologyCluster(), classOf({ infra, controlPlane: kubeadm })]),
    /^False, error KubeadmControlPlaneTemplate/,
  );
  const rke2 = templateOf(`RKE2ControlPlane.${CONTROL}`, {});
  assert.match(
    outcome([topologyCluster(), classOf({ infra: subnets('10.43.0.0/24'), controlPlane: rke2 })]),
    /^Unknown, warning/,
  );
});

const [overlapping, clean] = [classOf({ infra: subnets(INSIDE) }), classOf({ infra })];
const ON_CLUSTER = 'Cluster spec.clusterNetwork.pods.cidrBlocks[0]';

test('the class may be among the neighbours or in the baseline, and in another namespace', () => {
  for (const options of [{ neighbors: overlapping }, { baseline: overlapping }])
    assert.is(outcome(topologyCluster(), options), `False, error ${ON_CLUSTER}`);
  const options = { namespace: 'platform' };
  const neighbors = classOf({
    infra: templateOf('OpenStackCluster', subnets(INSIDE).spec.template.spec, options),
    ...options,
  });
  assert.is(outcome(classUser('team', { pods: '172.20.0.0/16' }), { neighbors }), `False, error ${ON_CLUSTER}`);
});

test('a template that is out of sight is named', () => {
  const machines = templateOf('VSphereMachine', {});
  const input = [topologyCluster(), classOf({ infra, controlMachines: machines }).slice(0, 2)];
  assert.is(outcome(input), 'Unknown');
  assert.match(sync(input).report, 'VSphereMachineTemplate/standard is not in sight');
});

test("the Cluster's annotation waives a finding on its class", () => {
  const annotations = { 'syncguard.dev/ignore': 'network-overlap' };
  assert.is(outcome([topologyCluster({ annotations }), overlapping]), 'False');
});

test('a deployed overlap stays a warning, and what the class made before does not outlive its mending', () => {
  const made = provider('OpenStackCluster', subnets(INSIDE).spec.template.spec);
  const baseline = [topologyCluster({ infra: made }), made, overlapping];
  assert.is(outcome([topologyCluster(), overlapping], { baseline }), `False, warning ${IN_TEMPLATE}`);
  const mended = [topologyCluster(), clean];
  assert.equal(
    [outcome(mended, { baseline }), sync(mended, { baseline }).said('cluster-renumbered')],
    ['True', ['warning OpenStackClusterTemplate/standard']],
  );
});

test("a changed template is held against other applications' Clusters", () => {
  const [, template] = overlapping;
  const user = topologyCluster();
  for (const options of [{ baseline: [user, clean] }, { baseline: clean, neighbors: user }]) {
    assert.is(outcome(template, options), `error ${IN_TEMPLATE}`);
    assert.match(sync(template, options).report, 'Cluster default/edge');
  }
  for (const options of [{ baseline: [user, overlapping] }, { baseline: overlapping, neighbors: user }])
    assert.is(outcome(template, options), '');
  assert.is(outcome(clean, { neighbors: topologyCluster({ services: INSIDE }) }), '');
});

test("a class's new default is not sure to reach a deployed Cluster", () => {
  const standard = (cidr) => classOf({ infra, variables: { net: { default: cidr } }, patches: [fromVariable('net')] });
  const baseline = [topologyCluster(), standard(APART)];
  assert.is(outcome([topologyCluster(), standard(INSIDE)], { baseline }), `Unknown, warning ${SCHEMA}.default`);
  assert.is(outcome(standard(INSIDE), { baseline }), `warning ${SCHEMA}.default`);
});

test("a class's default does not describe a VPC that exists already", () => {
  const inVpc = (vpc, values = {}) => {
    const aws = templateOf('AWSCluster', { network: { vpc } });
    const patches = [patchOf(aws, { op: 'add', path: '/network/vpc/cidrBlock', valueFrom: { variable: 'net' } })];
    const standard = classOf({ infra: aws, variables: { net: { default: INSIDE } }, patches });
    return outcome([topologyCluster({ values }), standard]).split(',')[0];
  };
  assert.equal(
    [inVpc({}), inVpc({ id: 'vpc-1' }), inVpc({ id: 'vpc-1' }, { net: INSIDE })],
    ['False', 'Unknown', 'False'],
  );
});

test('no default VPC is assumed beside a network in a form that is not read', () => {
  const aws = (spec) => provider('AWSCluster', spec);
  const statusOf = (made) =>
    outcome([cluster({ pods: '172.20.0.0/16', services: '172.21.0.0/16', infra: made }), made]);
  assert.equal([aws({}), aws({ networkSpec: { vpc: { cidrBlock: INSIDE } } })].map(statusOf), ['True', 'Unknown']);
});

async function lockOf(input, flag) {
  const cwd = folderWith();
  const { status, stderr } = await syncguard(['lock', flag], { cwd, input: toYaml(input) });
  assert.is(status, 0, stderr);
  return readFileSync(join(cwd, 'syncguard.lock'), 'utf8');
}
const withLock = (lock, args, input, files) =>
  syncguard(args, { input: toYaml(input), files: { 'syncguard.lock': lock, ...files } });
const RENDER = ['--baseline', 'syncguard.lock'];

test('a lock from before classes were read refuses no deployed overlap, and is not stale', async () => {
  const input = [topologyCluster(), overlapping];
  const older = `lockVersion: 1
objects:
  Cluster.cluster.x-k8s.io/edge:
    apiVersion: cluster.x-k8s.io/v1beta2
    fields: { spec: { topology: { classRef: { name: standard } } } }
`;
  const rendered = await withLock(older, RENDER, input);
  assert.is(rendered.status, 0, rendered.stderr);
  assert.match(rendered.stderr, 'The lock does not tell');
  for (const args of [['lock', '--check'], ['lock']]) {
    const { status, stderr } = await withLock(older, args, input);
    assert.equal([status, stderr.includes('stale-lock')], [0, false], stderr);
  }
  assert.is((await withLock(older, RENDER, [topologyCluster({ services: INSIDE }), clean])).status, 1);
});

test("a lock remembers a class's overlap and the Cluster's ranges", async () => {
  const input = [topologyCluster(), overlapping];
  const same = await withLock(await lockOf(input, '--deployed'), RENDER, input);
  assert.equal([same.status, same.stderr.includes('has this already')], [0, true], same.stderr);
  const lock = await lockOf([topologyCluster(), clean], '--first-install');
  assert.is((await withLock(lock, RENDER, input)).status, 1);
  const moved = [topologyCluster({ pods: '172.21.0.0/16' }), clean];
  assert.match((await withLock(lock, RENDER, moved)).stderr, 'cluster-renumbered');
  assert.is((await withLock(lock, ['lock', '--check'], moved)).status, 1);
});

test('a lock cannot vouch for a class that comes into the input later', async () => {
  const lock = await lockOf(topologyCluster(), '--deployed');
  for (const args of [RENDER, ['lock']]) {
    const { status, stderr } = await withLock(lock, args, [topologyCluster(), overlapping]);
    assert.equal([status, stderr.includes('network-overlap')], [0, true], stderr);
  }
});

test("a lock cannot vouch for a neighbour's class, unless the Cluster's own range moves", async () => {
  const run = async (locked) =>
    withLock(await lockOf(locked, '--deployed'), [...RENDER, '--neighbors', 'class.yaml'], topologyCluster(), {
      'class.yaml': toYaml(overlapping),
    });
  assert.is((await run(topologyCluster())).status, 0);
  assert.is((await run(topologyCluster({ pods: '172.21.0.0/16' }))).status, 1);
});

test('no odd shape in a class, a template or a variable stops the run', () => {
  const patches = [fromVariable('net.cidr', { enabledIf: '{{ if .net }}true{{ end }}' })];
  const objects = [topologyCluster({ values: { net: {} } }), ...classOf({ infra, variables: nested, patches })];
  const pathsIn = (value, path) => [
    path,
    ...(value && typeof value === 'object'
      ? Object.entries(value).flatMap(([key, item]) =>
          pathsIn(item, [...path, Array.isArray(value) ? Number(key) : key]),
        )
      : []),
  ];
  const roots = [
    [0, 'spec', 'topology', 'variables'],
    [1, 'spec', 'variables'],
    [1, 'spec', 'patches'],
    [2, 'spec', 'template', 'spec'],
  ];
  const paths = roots.flatMap((root) =>
    pathsIn(
      root.reduce((value, key) => value[key], objects),
      root,
    ),
  );
  const odd = fc.constantFrom(5, true, null, 'text', '${X}', [], [5], {}, { a: [] });
  fc.assert(
    fc.property(fc.constantFrom(...paths), odd, (path, value) => sync(withValue(objects, path, value)).unchanged),
    { numRuns: 300, seed: Number(process.env.PROPERTY_SEED ?? 1) },
  );
});

test("a placeholder as a class's namespace is not foreign, but no policy can allow it", () => {
  const user = (from, namespace = '${NAMESPACE}') => classUser(namespace, { from });
  for (const input of [user('${A:-${NAMESPACE}}'), user('${A:-${B}}', 'team'), user('${A:=team}', 'team')]) {
    assert.equal(sync(input).said('foreign-cluster-class'), []);
    assert.ok(sync(input, { config: { clusterClasses: [] } }).refused);
  }
  assert.is(sync(user('${A:=platform}', 'team')).said('foreign-cluster-class').length, 1);
});

test('a placeholder that is no YAML gets advice', () => {
  for (const spec of ['  keys: [${KEYS}]\n', '  keys: [a, ${KEYS}]\n', '  a: b\n  ${MORE}\n  c: d\n'])
    assert.throws(() => sync(`apiVersion: v1\nkind: Any\nspec:\n${spec}`), /Substitute the variables first/);
  assert.throws(() => sync('a: ${A}\nb: ["x" "y"]\n'), /missed comma/);
});

test("OpenStack's allowed address pairs may change, and the rest of a port may not", () => {
  const machine = (port) => templateOf('OpenStackMachine', { ports: [{ nameSuffix: 'a', ...port }] });
  const baseline = machine({});
  assert.not.ok(sync(machine({ allowedAddressPairs: [{ ipAddress: INSIDE }] }), { baseline }).refused);
  assert.ok(sync(machine({ allowedAddressPairs: [{ ipAddress: INSIDE }], nameSuffix: 'b' }), { baseline }).refused);
});
