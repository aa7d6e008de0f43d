import assert from 'node:assert/strict';
import { toLock } from '../../src/lock/entries.ts';
import { printLock } from '../../src/lock/format.ts';
import { deployment, NAME, object, operator, SCAFFOLD, toYaml } from '../support/manifests.ts';
import { annotated, fixed, podsOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite("other projects' selectors");
const APP = { app: 'web' };
const WEB = [
  deployment('a', APP, { pods: { id: 'a' }, podSpec: { serviceAccountName: 'front' } }),
  deployment('b', APP, { namespace: 'other' }),
];
const custom = (apiVersion, kind, spec, options?) => object(apiVersion, kind, 'a', { spec }, options);

function reach(selecting, config?) {
  const { inventory } = sync([WEB, selecting], { config });
  const selectors = inventory.selectors.filter(({ object }) => object.kind === selecting.kind);
  return selectors.flatMap((each) => inventory.reach(each).map(({ object }) => object.name)).join('');
}

test("Istio's policies reach the whole mesh from the root namespace", () => {
  const policy = (kind, spec, namespace = 'istio-system') => custom('security.istio.io/v1', kind, spec, { namespace });
  const spec = { selector: { matchLabels: APP } };
  assert.equal(reach(policy('AuthorizationPolicy', spec)), 'ab');
  assert.equal(reach(policy('AuthorizationPolicy', spec, 'other')), 'b');
  assert.equal(reach(policy('AuthorizationPolicy', spec, 'other'), { istioRootNamespace: 'other' }), 'ab');
  assert.equal(reach(policy('AuthorizationPolicy', { targetRefs: [{ kind: 'Gateway' }] })), '');
  assert.deepEqual(
    [{}, spec].map((each) => reach(policy('PeerAuthentication', each))),
    ['ab', ''],
  );
});

const cilium = (matchLabels) =>
  custom('cilium.io/v2', 'CiliumClusterwideNetworkPolicy', { endpointSelector: { matchLabels } });
const calico = (selector, kind = 'GlobalNetworkPolicy') => custom('projectcalico.org/v3', kind, { selector });

test('the labels that Cilium and Calico make up stand for the service account and the namespace', () => {
  const account = (name) => reach(cilium({ ...APP, 'k8s:io.cilium.k8s.policy.serviceaccount': name }));
  assert.deepEqual(['front', 'default', 'none'].map(account), ['a', 'b', '']);
  assert.equal(reach(cilium({ ...APP, 'io.cilium.k8s.policy.cluster': 'east' })), 'ab');
  assert.equal(reach(calico("projectcalico.org/namespace == 'other' && app == 'web'")), 'b');
  assert.equal(reach(calico("projectcalico.org/namespace == 'other'", 'NetworkPolicy')), '');
  assert.equal(reach(calico("projectcalico.org/serviceaccount == 'front'")), 'a');
  assert.deepEqual(
    ['k8s', 'openstack'].map((name) => reach(calico(`projectcalico.org/orchestrator == '${name}'`))),
    ['ab', ''],
  );
});

const terms = (labels, form) => Object.entries(labels).map(([key, value]) => form(key, value));
const keda = (podSelector) => custom('keda.sh/v1alpha1', 'ScaledObject', { triggers: [{ metadata: { podSelector } }] });
const sidecars = (matchLabels, more?) =>
  custom('apps.kruise.io/v1alpha1', 'SidecarSet', { selector: { matchLabels }, ...more });
const antrea = (kind, spec) => custom('crd.antrea.io/v1beta1', kind, spec);
const ADVISORY = [
  ['a', (matchLabels) => antrea('NetworkPolicy', { appliedTo: [{ podSelector: { matchLabels } }] })],
  [
    'ab',
    (matchLabels) => antrea('ClusterNetworkPolicy', { ingress: [{ appliedTo: [{ podSelector: { matchLabels } }] }] }),
  ],
  ['a', (matchLabels) => antrea('Group', { podSelector: { matchLabels } })],
  ['ab', (matchLabels) => antrea('ClusterGroup', { podSelector: { matchLabels } })],
  ['ab', (matchLabels) => antrea('Egress', { appliedTo: { podSelector: { matchLabels } } })],
  ['a', (labels) => calico(terms(labels, (key, value) => `${key} == '${value}'`).join(' && '), 'StagedNetworkPolicy')],
  [
    'a',
    (matchLabels) => custom('projectcalico.org/v3', 'StagedKubernetesNetworkPolicy', { podSelector: { matchLabels } }),
  ],
  ['ab', sidecars],
  ['a', (labels) => keda(terms(labels, (key, value) => `${key}=${value}`).join())],
];
const NEWLY_REACHING = [
  (matchLabels) =>
    custom('security.istio.io/v1', 'AuthorizationPolicy', { selector: { matchLabels } }, { namespace: 'istio-system' }),
  (labels) => cilium({ ...labels, 'io.cilium.k8s.policy.serviceaccount': 'default' }),
];
const pair = [deployment('a', SCAFFOLD), deployment('b', SCAFFOLD)];

for (const [reached, make] of ADVISORY) {
  const { kind } = make(APP);
  test(`a ${kind} is read and reported, and is no part of a lock`, () => {
    assert.equal(reach(make(APP)), reached);
    assert.deepEqual(fixed([pair, make(SCAFFOLD)]).said('uneditable-selector'), [`warning ${kind}/a`]);
    assert.equal(printLock(toLock(fixed([WEB, make({ id: 'a' })]))), printLock(toLock(fixed(WEB))));
  });
}

const config = { propagate: ['team'] };
const APPLICATIONS = [
  [pair, SCAFFOLD],
  [[operator('cache'), operator('backup')], { [NAME]: 'cache' }],
  [[deployment('a', APP, { labels: { team: 'red' } })], { team: 'red' }],
  [[deployment('a', APP, { pods: { [NAME]: 'old' }, ...annotated('name', 'new') })], { [NAME]: 'old' }],
];
for (const make of [...ADVISORY.map(([, each]) => each), ...NEWLY_REACHING])
  test(`a ${make(APP).kind} changes no edit that may be deployed`, () => {
    for (const [application, labels] of APPLICATIONS) {
      const selecting = make(labels);
      const bodies = ({ objects }) => objects.map(({ body }) => body);
      const written = bodies(sync(selecting));
      const deployed = fixed(application, { config }).output;
      const beside = `${deployed}---\n${sync(selecting).output}`;
      for (const [alone, together] of [
        [undefined, undefined],
        [deployed, beside],
      ])
        assert.deepEqual(bodies(sync([application, selecting], { config, baseline: together })), [
          ...bodies(sync(application, { config, baseline: alone })),
          ...written,
        ]);
    }
    assert.ok(sync([pair, make(SCAFFOLD)], { baseline: [pair, make(SCAFFOLD)] }).unchanged);
  });

test('a key or a name that is new to the pods does not move them in or out of such a selector', () => {
  for (const [application, labels] of APPLICATIONS.slice(2))
    assert.deepEqual(
      podsOf(sync([application, sidecars(labels)], { config, baseline: application }), 'Deployment/a'),
      application[0].spec.template.metadata.labels,
    );
});

test("KEDA's text and a SidecarSet's namespace are understood", () => {
  assert.deepEqual(
    ['app in (web, api), id', 'app==web,!id', 'app notin (web)', 'id>1', ''].map((text) => reach(keda(text))),
    ['a', '', '', '', ''],
  );
  assert.deepEqual([reach(sidecars(APP, { namespace: 'other' })), reach(sidecars({}))], ['b', '']);
});

test('an odd shape in one of them stops nothing', () => {
  assert.ok(fixed([WEB, antrea('NetworkPolicy', { appliedTo: 'x' }), keda(3)]).unchanged);
});

test('a mesh-wide policy keeps the label that it was narrowed by', () => {
  const options = { namespace: 'istio-system' };
  const policy = (matchLabels) => custom('security.istio.io/v1', 'AuthorizationPolicy', { selector: { matchLabels } });
  const own = { ...SCAFFOLD, [NAME]: 'a' };
  const baseline = [sync(pair, { ...options, baseline: 'first-install' }).output, toYaml(policy(own))].join('---\n');
  const result = sync([pair, policy(SCAFFOLD)], { ...options, baseline });
  assert.deepEqual(result.get('AuthorizationPolicy/a').spec.selector.matchLabels, own);
});
