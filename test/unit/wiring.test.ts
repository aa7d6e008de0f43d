import assert from 'node:assert/strict';
import { withValue } from '../../src/manifests/value.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { judgeTogether } from '../../src/apps/together.ts';
import {
  autoscaler,
  budget,
  COMPONENT,
  deployment,
  job,
  NAME,
  object,
  scraper,
  service,
  toYaml,
  workload,
} from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { running } from '../support/pods.ts';
import { suite } from '../support/suite.ts';

const test = suite('wiring that leads nowhere');
const SHOP = { app: 'shop' };
const HTTP = [{ name: 'http', containerPort: 8080 }];
const shop = (options?) => deployment('shop', SHOP, options);
const policy = (name, spec, options?) => object('networking.k8s.io/v1', 'NetworkPolicy', name, { spec }, options);
const live = (...manifests) => ({
  deployed: {
    source: 'cluster',
    name: 'test',
    isLive: true,
    objects: readObjects({ name: 'test', text: toYaml(manifests) }, 'default'),
  },
});

/** Gives a function from manifests to the rule's findings, as one text. */
const toldBy = (rule) => (manifests, options?) =>
  sync(manifests, { baseline: 'first-install', ...options })
    .findings.filter((each) => each.rule === rule)
    .map(({ severity, object, message, remedy }) => `${severity} ${object.name}: ${message} ${remedy}`)
    .join('\n');
const [dead, port, scale, twice, stray, wide, claim] = [
  'dead-selector',
  'unknown-port',
  'wrong-scale-target',
  'double-scrape',
  'stray-selector-label',
  'wide-selector',
  'release-label-in-claim',
].map(toldBy);

test('a dead selector is told with its workload, the evidence and the label that is off', () => {
  const db = workload('StatefulSet', 'db', { [NAME]: 'ledger' }, { spec: { serviceName: 'ring' } });
  for (const [manifests, wanted] of [
    [
      [db, service('ring', { app: 'ledger' })],
      /StatefulSet\/db \(by serviceName\).* asks for app=ledger, and its pods have app.kubernetes.io\/name=ledger/,
    ],
    [
      [shop(), budget('shop-pdb', { app: 'store' })],
      /Deployment\/shop \(by name\), but asks for app=store, and its pods have app=shop.*drain/,
    ],
    [[shop(), policy('allow-to-shop', { podSelector: { matchLabels: { tier: 'web' } } })], /no label tier.*no effect/],
    [[shop(), service('front', { ...SHOP, tier: 'web' })], /\(by label\).* no label tier/],
    [[shop(), service('front', { [NAME]: 'shop' })], /have app=shop/],
    [[shop(), service('front', { app: 'shpo' })], /app=shop/],
    [[shop({ pods: { team: 'a', zone: 'x' } }), service('shop-front', { team: 'a', zone: 'y' })], /zone=x/],
    [
      [shop(), service('front', SHOP), scraper('all', SHOP, [])],
      /no Service.*Service\/front \(by label\).* that has no label app/,
    ],
    [[shop(), scraper('shop', { app: 'store' }, [], { kind: 'PodMonitor' })], /Nothing is scraped/],
  ])
    assert.match(dead(manifests), wanted);
});

test('a monitor that looks in the wrong namespace is told so, where both name theirs', () => {
  const monitor = scraper('shop', SHOP, [], { namespace: 'monitoring' });
  assert.match(
    dead([service('shop', SHOP, { labels: SHOP, namespace: 'store' }), monitor]),
    /in store, but looks only in monitoring/,
  );
  assert.equal(dead([service('shop', SHOP, { labels: SHOP }), monitor]), '');
});

test("it is quiet where the pods are another application's, or a part that is switched off", () => {
  const part = (name) => ({ [NAME]: 'shop', [COMPONENT]: name });
  const api = deployment('shop-api', part('api'));
  for (const manifests of [
    [shop(), service('shop-db', { app: 'postgres' })],
    [shop({ pods: { release: 'a' } }), service('other', { ...SHOP, release: 'b' })],
    [deployment('shard', { app: 'shard-1' }), service('second', { app: 'shard-2' })],
    [shop(), service('shop', SHOP), service('ship', { app: 'ship' })],
    [api, budget('shop-worker', part('worker'))],
    [api, budget('shop-api', part('api')), budget('shop-jobs', part('worker'))],
    [shop(), service('shop', { 'example.com/cluster': 'orders' }), object('example.com/v1', 'Database', 'orders')],
    [shop(), service('shop', { app: '${APP}' })],
    [deployment('shop', { app: '${APP}' }), service('shop', SHOP)],
    [shop(), service('shop', { app: 'x' }, { annotations: { 'helm.sh/hook': 'test' } })],
  ])
    assert.equal(dead(manifests), '');
  const route = object('traefik.io/v1alpha1', 'IngressRoute', 'store');
  assert.match(dead([shop(), service('shop', { app: 'store' }), route]), /app=shop/);
});

test('it is quiet where the pods get the label at run time', () => {
  const asking = (labels) => service('shop', { ...SHOP, ...labels });
  const rbac = (verbs) => [
    object('rbac.authorization.k8s.io/v1', 'Role', 'own', { rules: [{ resources: ['pods'], verbs }] }),
    object('rbac.authorization.k8s.io/v1', 'RoleBinding', 'own', {
      roleRef: { name: 'own' },
      subjects: [{ name: 'default' }],
    }),
  ];
  const strategy = { canary: { canaryMetadata: { labels: { track: 'new' } } } };
  for (const manifests of [
    [shop(), asking({ role: 'primary' })],
    [shop({ pods: { role: 'unknown' } }), asking({ role: 'master' })],
    [shop(), asking({ 'shop-active': 'true' })],
    [shop(), asking({ 'security.istio.io/tlsMode': 'istio' })],
    [shop(), asking({ 'pod-template-hash': 'abc' })],
    [shop(), asking({ shard: 'one' }), rbac(['patch'])],
    [workload('Rollout', 'shop', SHOP, { spec: { strategy } }), asking({ track: 'new' })],
  ])
    assert.equal(dead(manifests), '');
  assert.match(dead([shop(), asking({ shard: 'one' }), rbac(['get'])]), /no label shard/);
  assert.match(
    dead([shop(), asking({ [COMPONENT]: 'master' }), rbac(['patch'])]),
    /no label app.kubernetes.io\/component/,
  );
  assert.match(dead([shop(), asking({ 'statefulset.kubernetes.io/pod-name': 'shop-0' })]), /no label statefulset/);
});

test('with a cluster, its pods decide whether a selector is dead', () => {
  const [sharded, leader] = [{ shard: 'one' }, { role: 'primary' }].map((labels) => [
    shop(),
    service('shop', { ...SHOP, ...labels }),
  ]);
  assert.equal(dead(sharded, live(running(shop(), [{ labels: { shard: 'one' } }]))), '');
  assert.match(dead(leader, live(running(shop()))), /no label role/);
  assert.equal(dead(leader, live(running(shop(), [{ labels: { role: 'replica' } }]))), '');
  const electing = shop({ podSpec: { containers: [{ name: 'main' }, { name: 'elector' }] } });
  assert.equal(dead([electing, leader[1]], live(running(shop()))), '');
});

test('pods of a baseline or another application keep a selector alive', () => {
  const [own, other] = [[shop(), service('shop', { app: 'store' })], deployment('store', { app: 'store' })];
  assert.equal(dead(own, { baseline: other }), '');
  const together = judgeTogether(
    [own, other].map((each, index) => ({ request: { ...sync(each).request, name: `app-${index}` }, doubts: [] })),
    () => true,
  );
  assert.deepEqual(
    together[0].findings.filter(({ rule }) => rule === 'dead-selector'),
    [],
  );
});

test('a deployed selector that loses its pods is told once, with the label', () => {
  const [input, options] = [[shop(), service('shop', { app: 'store' })], { baseline: [shop(), service('shop', SHOP)] }];
  assert.equal(dead(input, options), '');
  assert.match(toldBy('lost-pods')(input, options), /match is Deployment\/shop, but its pods have app=shop/);
});

test('a named target port must be declared, with its protocol', () => {
  const asking = (targetPort, spec?) => service('shop', SHOP, { targetPort, spec });
  assert.match(
    port([shop({ ports: HTTP }), asking('web')]),
    /^warning shop: .* web.* only http.* 443 has no endpoints/,
  );
  assert.match(
    port([shop({ ports: HTTP }), asking('', { ports: [{ port: 53, protocol: 'UDP', targetPort: 'http' }] })]),
    /http \(UDP\)/,
  );
  assert.match(port([shop(), asking('web', { clusterIP: 'None' })]), /^note .*SRV/);
  assert.match(port([shop(), service('shop-0', { ...SHOP, role: 'primary' }, { targetPort: 'web' })]), /^warning/);
  const injecting = (value) => shop({ pods: { 'sidecar.istio.io/inject': value } });
  assert.match(port([injecting('false'), asking('web')]), /^warning/);
  const starting = (restartPolicy) =>
    withValue(shop(), ['spec', 'template', 'spec', 'initContainers'], [{ ports: HTTP, restartPolicy }]);
  assert.deepEqual(
    [undefined, 'Always'].map((each) => port([starting(each), asking('http')]) !== ''),
    [true, false],
  );
  for (const manifests of [
    [shop({ ports: HTTP }), asking('http')],
    [shop(), asking(80)],
    [shop(), asking('${PORT}')],
    [shop({ ports: '${PORTS}' }), asking('web')],
    [shop({ ports: [{ name: '${NAME}', containerPort: 1 }] }), asking('web')],
    [shop(), asking('http-envoy-prom')],
    [injecting('true'), asking('web')],
    [asking('web')],
    [job('once', SHOP), asking('web')],
    [shop(), deployment('shop-2', { ...SHOP, n: '2' }, { image: 'example.com/shop:2', ports: HTTP }), asking('http')],
  ])
    assert.equal(port(manifests), '');
});

test('with a cluster, an injected port counts, and one that this sync renames does not', () => {
  const asking = service('shop', SHOP, { targetPort: 'http' });
  assert.equal(port([shop(), asking], live(running(shop(), [{ spec: { containers: [{ ports: HTTP }] } }]))), '');
  assert.match(port([shop(), asking], live(running(shop({ ports: HTTP })))), /^warning/);
  const injecting = shop({ pods: { 'sidecar.istio.io/inject': 'true' } });
  assert.match(port([injecting, asking], live(running(injecting))), /^warning/);
});

const front = (name, spec?) =>
  service(name, SHOP, { labels: SHOP, spec: { ports: [{ name: 'stats', port: 80, targetPort: 'http' }], ...spec } });
const served = [shop({ ports: HTTP }), front('shop')];

const allowing = (ports, matchLabels = SHOP, more?) =>
  policy('allow', { podSelector: { matchLabels }, ingress: [{ ports }], ...more });
const calling = (name, ...to) =>
  policy('allow', { podSelector: { matchLabels: { app: 'client' } }, egress: [{ to, ports: [{ port: name }] }] });
const TO_SHOP = { podSelector: { matchLabels: SHOP } };

test("a policy's named port must be declared by the pods that receive the traffic", () => {
  const apps = [
    shop({ ports: HTTP }),
    deployment('client', { app: 'client' }, { ports: [{ name: 'web', containerPort: 1 }] }),
  ];
  for (const each of [allowing([{ port: 'web' }]), calling('web', TO_SHOP)])
    assert.match(
      port([apps, each]),
      /^warning allow: It asks for the port web, but Deployment\/shop declares only http\./,
    );
  assert.match(port([apps, allowing([{ port: 'http', protocol: 'UDP' }])]), /port http \(UDP\)/);
  assert.doesNotMatch(port([apps, allowing([{ port: 'web' }, { port: 'web', protocol: 'UDP' }])]), /^$|\n/);
  assert.match(port([apps, allowing([{ port: 'http' }, { port: 'htpp' }])]), /port htpp/);
  const web = [{ port: 'web' }];
  const QUIET = {
    declared: [allowing([{ port: 'http' }, { port: 'http', protocol: 'UDP' }, { port: 1 }, {}])],
    'declared by a peer': [calling('web', TO_SHOP, { podSelector: { matchLabels: { app: 'client' } } })],
    'declared by one of its pods': [
      allowing(web),
      deployment('other', { app: 'other' }, { pods: SHOP, ports: [{ name: 'web', containerPort: 1 }] }),
    ],
    'beside all that they have': [allowing([{ port: 8080 }, { port: 'metrics' }])],
    'not in force': [allowing(web, SHOP, { policyTypes: ['Egress'] })],
    'for the whole namespace': [allowing([{ port: 'dns' }], {})],
    "for another application's pods": [allowing(web, { app: 'other' })],
    'to anywhere': [calling('dns')],
    'to addresses too': [calling('web', TO_SHOP, { ipBlock: { cidr: '10.0.0.0/8' } })],
    'to any namespace': [calling('web', { ...TO_SHOP, namespaceSelector: {} })],
    injected: [allowing([{ port: 'linkerd-admin' }])],
    'a placeholder': [allowing([{ port: '${PORT}' }])],
  };
  for (const [reason, more] of Object.entries(QUIET)) assert.equal(port([apps, more]), '', reason);
  const injected = { containers: [{ image: 'proxy', ports: [{ name: 'web', containerPort: 1 }] }] };
  assert.equal(port([apps, allowing(web)], live(running(apps[0], [{ spec: injected }]))), '');
});

test('a port number in quotes is told, whatever pods are in sight', () => {
  for (const each of [service('shop', SHOP, { targetPort: '8080' }), allowing([{ port: '8080' }])])
    for (const pods of [[], shop({ ports: HTTP })]) assert.match(port([pods, each]), /^warning .*"8080" is in quotes/);
});

test("a monitor's port is a Service's, or the pods'", () => {
  const [ofPods, anywhere] = [{ kind: 'PodMonitor' }, { spec: { namespaceSelector: { any: true } } }];
  const told = (entry, options?, name = 'shop') => port([served, scraper(name, SHOP, [entry], options)]);
  assert.match(told({ port: 'http' }), /Service\/shop declares only stats/);
  assert.match(told({ targetPort: 'stats' }), /Deployment\/shop declares only http/);
  assert.match(told({ port: 'stats' }, ofPods), /Deployment\/shop declares only http/);
  assert.match(told({ port: 'http' }, anywhere), /^warning/);
  assert.equal(told({ port: 'http' }, anywhere, 'everything'), '');
  const scraped = { 'prometheus.io/scrape': 'true' };
  const optedIn = (name) =>
    port([served[0], service('shop', SHOP, { labels: scraped }), scraper(name, scraped, [{ port: 'http' }])]);
  assert.deepEqual([optedIn('everything'), optedIn('shop').split(' ')[0]], ['', 'warning']);
  for (const entry of [
    { port: 'stats' },
    { port: 'st.*' },
    { targetPort: 'http' },
    { targetPort: 8080 },
    { port: 7 },
    'odd',
  ])
    assert.equal(told(entry), '');
});

test('pods are scraped twice through two Services, or by two monitors of one Prometheus', () => {
  const monitor = (entry?, options?) => scraper('shop', SHOP, [{ port: 'stats', ...entry }], options);
  const ofPods = (entry?, labels?) =>
    scraper('pods', SHOP, [{ port: 'http', ...entry }], { kind: 'PodMonitor', labels });
  const headless = front('shop-peers', { clusterIP: 'None' });
  assert.match(
    twice([served, headless, monitor()]),
    /Port 8080 of Deployment\/shop is scraped through Service\/shop.* and Service/,
  );
  assert.match(twice([served, monitor(), ofPods()]), /by ServiceMonitor\/shop and PodMonitor\/pods/);
  for (const more of [
    [monitor()],
    [headless, monitor({ relabelings: [{ action: 'drop' }] })],
    [front('other', { ports: [{ name: 'stats', port: 9 }] }), monitor()],
    [monitor(), ofPods({ path: '/more' })],
    [monitor(), ofPods({}, { prometheus: 'second' })],
  ])
    assert.equal(twice([served, more]), '');
});

test("an autoscaler's target must be of the workload's kind and group", () => {
  const target = (kind, apiVersion = 'apps/v1', name = 'shop') => autoscaler('scaler', { apiVersion, kind, name });
  const set = workload('StatefulSet', 'shop', { app: 'set' });
  assert.match(scale([set, target('Deployment')]), /not there.*is a StatefulSet.*kind: StatefulSet/);
  assert.match(scale([workload('Rollout', 'shop', SHOP), target('Rollout')]), /apiVersion: argoproj.io/);
  assert.match(scale([set, target('Deployment')], { baseline: shop() }), /this sync leaves out/);
  assert.match(
    scale([set, object('keda.sh/v1alpha1', 'ScaledObject', 'k', { spec: { scaleTargetRef: { name: 'shop' } } })]),
    /^warning k/,
  );
  for (const manifests of [
    [set, shop(), target('Deployment')],
    [set, target('Deployment', 'apps/v1', 'other')],
    [set, target('Prometheus', 'monitoring.coreos.com/v1')],
    [set, autoscaler('odd', 'text')],
  ])
    assert.equal(scale(manifests), '');
});

test('a Service with hand-written endpoints must have no selector', () => {
  const labels = { stage: 'test' };
  const db = service('db', labels, { labels });
  const endpoints = (address) => object('v1', 'Endpoints', 'db', { subsets: [{ addresses: [address] }] }, { labels });
  const slice = object(
    'discovery.k8s.io/v1',
    'EndpointSlice',
    'db-1',
    { endpoints: [{}] },
    { labels: { ...labels, 'kubernetes.io/service-name': 'db' } },
  );
  assert.match(stray([db, endpoints({ ip: '192.0.2.1' })]), /in place of the addresses in Endpoints\/db/);
  assert.match(stray([db, slice]), /adds the pods/);
  assert.match(stray(db, { baseline: service('db') }), /that it has now/);
  assert.equal(stray([db, endpoints({ ip: '192.0.2.1', targetRef: {} })]), '');
  assert.equal(stray([service('db', SHOP, { labels }), slice]), '');
  assert.equal(stray(service('db', SHOP), { baseline: service('db') }), '');
  assert.equal(stray(db, { baseline: db }), '');
});

test("a common label in a selector for others' pods is told", () => {
  const COMMON = { team: 'blue' };
  const DNS = { 'k8s-app': 'dns' };
  const system = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } } };
  const allowing = (matchLabels, beside?, labels = COMMON) => [
    shop({ labels, pods: labels }),
    policy('out', { egress: [{ to: [{ podSelector: { matchLabels }, ...beside }] }] }, { labels }),
  ];
  const leaked = { ...DNS, ...COMMON };
  assert.match(stray(allowing(leaked, system)), /asks for team=blue.*cut off/);
  assert.match(stray(allowing(leaked, { namespaceSelector: {} })), /^warning/);
  assert.match(stray(allowing(leaked), { baseline: allowing(DNS) }), /^warning/);
  assert.match(stray(allowing(leaked), { neighbors: deployment('dns', DNS) }), /^warning/);
  assert.match(stray(allowing({ ...DNS, ...SHOP }, {}, SHOP)), /asks for app=shop/);
  assert.equal(stray(allowing(leaked)), '');
  assert.equal(stray(allowing(DNS, system)), '');
  assert.equal(stray(allowing({ ...SHOP, ...COMMON }, { namespaceSelector: {} })), '');
  assert.equal(
    stray(allowing(leaked, system), { neighbors: deployment('dns', leaked, { namespace: 'kube-system' }) }),
    '',
  );
  assert.equal(stray(allowing(leaked, system, { ...COMMON, 'helm.sh/chart': 'shop' })), '');
});

test('a Service over programs whose own selectors are apart is told, and left as it is', () => {
  const CHART = { [NAME]: 'desk' };
  const part = (name, containerPort, options?) =>
    deployment(name, { ...CHART, [COMPONENT]: name }, { ports: [{ containerPort }], ...options });
  const over = (name, targetPort, spec?) => service(name, CHART, { targetPort, spec });
  const input = [part('db', 3306), part('web', 80), over('sql', 3306)];
  assert.match(wide(input), /meant for Deployment\/db \(by target port\), but also reaches Deployment\/web/);
  assert.ok(sync(input).unchanged);
  assert.match(wide([part('api', 80), part('web', 80), over('api', 80)]), /but also reaches Deployment\/web/);
  const worker = part('worker', 1, { image: 'example.com/web:1', command: ['work'] });
  assert.match(wide([part('web', 80), worker, over('front', 80)]), /but also reaches Deployment\/worker/);
  for (const manifests of [
    [part('api', 80), part('web', 80), over('api-metrics', 80)],
    [part('web', 80), part('web-canary', 80), over('web', 80)],
    [part('web', 80), worker, over('web-ring', 80, { clusterIP: 'None' })],
    [part('web', 80, { ports: HTTP }), part('db', 3306), over('web', 'http')],
    [part('db', 3306), part('web', 80, { spec: { replicas: 0 } }), over('sql', 3306)],
  ])
    assert.equal(wide(manifests), '');
});

test('a release label in a claim template is told, with advice that fits a deployed one', () => {
  const set = (metadata) => workload('StatefulSet', 'db', SHOP, { spec: { volumeClaimTemplates: [{ metadata }] } });
  const versioned = set({ annotations: { 'app.kubernetes.io/version': '1.2' } });
  assert.match(claim(versioned), /version=1.2.*Remove it before/);
  assert.match(claim(versioned, { baseline: versioned }), /removing it is a change too/);
  assert.equal(claim(versioned, { baseline: set({ annotations: { 'app.kubernetes.io/version': '1.1' } }) }), '');
  assert.equal(claim([set({ labels: { chart: 'db' } }), job('once', { 'helm.sh/chart': 'db-1' })]), '');
});

test('a Service that a renamed workload leaves behind is told', () => {
  const [own, lost] = [{ ...SHOP, [NAME]: 'shop' }, toldBy('lost-pods')];
  const baseline = [shop({ pods: own }), service('shop', own)];
  const renamed = (selector, image?) => [deployment('front', selector, { image }), service('shop', own)];
  assert.match(lost(renamed(SHOP), { baseline }), /match is Deployment\/front, but its pods have no label app.kube/);
  assert.match(lost(renamed({ tier: 'front' }, 'example.com/shop:2'), { baseline }), /match is Deployment\/front/);
  assert.equal(lost(renamed({ tier: 'front' }), { baseline }), '');
});

test('a policy is not meant for its own peer, and a peer is dead only by a slip', () => {
  const letting = (name, subject, peer) =>
    policy(name, {
      podSelector: { matchLabels: subject },
      ingress: [{ from: [{ podSelector: { matchLabels: peer } }] }],
    });
  assert.equal(dead([shop(), letting('allow-shop', { app: 'db' }, SHOP)]), '');
  assert.equal(dead([shop(), letting('shop', SHOP, { app: 'gateway' })]), '');
  assert.match(dead([shop(), letting('all', {}, { app: 'shpo' })]), /app=shpo.*cuts off/);
});

test("a selector that repeats a workload's own labels, or a part of its name, is meant for it", () => {
  assert.match(dead([shop({ labels: { team: 'a' } }), budget('keep', { team: 'a' })]), /no label team/);
  const cache = deployment('cache', { app: 'shop-cache', tier: 'memory' });
  assert.match(dead([cache, service('front', { ...SHOP, tier: 'memory' })]), /app=shop-cache/);
  assert.equal(dead([cache, service('front', SHOP)]), '');
});

test("an operator's labels, and those that its resource lists, are no dead selector and no unknown port", () => {
  const listing = object('example.com/v1', 'Database', 'orders', { spec: { pods: { labels: { tier: 'db' } } } });
  const asking = service('shop-db', { ...SHOP, tier: 'db' }, { targetPort: 'sql' });
  assert.equal(dead([shop(), asking, listing]) + port([shop(), asking, listing]), '');
  assert.equal(dead([shop(), service('shop', { 'example.com/cluster': 'shop' })]), '');
  assert.equal(
    port([shop({ pods: { tier: 'db' } }), service('db', { tier: 'db' }, { targetPort: 'sql' }), listing]),
    '',
  );
});

test('whoever refuses dead selectors has the sync refused that makes one', () => {
  const options = { baseline: [shop(), service('shop', SHOP)], config: { rules: { 'dead-selector': 'error' } } };
  assert.match(dead([shop(), service('shop', { app: 'store' })], options), /^error/);
});

test("a sidecar excuses no misspelt port, and Prometheus needs a port's number declared too", () => {
  const meshed = [
    shop({ ports: HTTP }),
    object('v1', 'Namespace', 'default', {}, { labels: { 'istio-injection': 'enabled' } }),
  ];
  assert.match(port([meshed, service('shop', SHOP, { targetPort: 'htpp' })]), /htpp/);
  assert.equal(port([meshed, service('shop', SHOP, { targetPort: 'https' })]), '');
  assert.match(
    port([served, scraper('shop', SHOP, [{ targetPort: 9100 }])]),
    /9100, but Deployment\/shop declares only 8080/,
  );
});

test("a Rollout's two Services are no double scrape", () => {
  const rollout = workload('Rollout', 'shop', SHOP, { ports: HTTP });
  assert.equal(twice([rollout, front('stable'), front('canary'), scraper('shop', SHOP, [{ port: 'stats' }])]), '');
});

test("a common label in the workloads' selectors shows where a peer got it from, unless neighbours share it", () => {
  const told = (labels) => {
    const peer = { podSelector: { matchLabels: { tier: 'gateway', ...labels } } };
    return stray([
      deployment('shop', { ...SHOP, ...labels }, { labels }),
      policy('in', { ingress: [{ from: [peer] }] }, { labels }),
    ]);
  };
  assert.match(told({ team: 'blue' }), /team=blue/);
  assert.equal(told({ env: 'prod' }), '');
});

test('where only the protocol of a named port is off, that is the advice', () => {
  const pods = shop({ ports: [{ name: 'dns', containerPort: 53, protocol: 'UDP' }] });
  const allowing = policy('shop', { podSelector: { matchLabels: SHOP }, ingress: [{ ports: [{ port: 'dns' }] }] });
  const { findings } = sync([pods, allowing, service('shop', SHOP, { targetPort: 'dns' })], {
    baseline: 'first-install',
  });
  assert.deepEqual(
    findings.map(({ rule, remedy }) => `${rule} ${remedy}`),
    Array(2).fill('unknown-port Set protocol: UDP here.'),
  );
});
