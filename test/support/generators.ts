import fc from 'fast-check';
import { Document, visit } from 'yaml';
import { budget, COMPONENT, job, NAME, object, SCAFFOLD, service, workload } from './manifests.ts';

// The pools are small, so that names and labels meet often.
const STEMS = ['a', 'b', 'a-b', 'c'];
const stem = fc.constantFrom(...STEMS);
const rarely = (arbitrary, odds = 6) =>
  fc.oneof({ weight: odds, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const defined = (record) => Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined));

const selector = fc.constantFrom(
  SCAFFOLD,
  SCAFFOLD,
  SCAFFOLD,
  { app: 'x' },
  { app: 'x' },
  { app: 'x', tier: 'front' },
  { ...SCAFFOLD, app: 'x' },
  { [NAME]: 'a' },
  { ...SCAFFOLD, [NAME]: 'b' },
);
const extraLabels = fc
  .record({
    [NAME]: rarely(stem, 3),
    [COMPONENT]: rarely(fc.constantFrom('api', 'web'), 3),
    team: rarely(fc.constantFrom('red', 'on'), 3),
  })
  .map(defined);
const expression = fc.constantFrom(
  { key: NAME, operator: 'DoesNotExist' },
  { key: NAME, operator: 'NotIn', values: ['a'] },
  { key: NAME, operator: 'In', values: ['a', 'b'] },
  { key: 'team', operator: 'Exists' },
  { key: 'team', operator: 'DoesNotExist' },
);
const labelSelector = fc.record({ matchLabels: selector, matchExpressions: rarely(fc.tuple(expression)) });
const namespace = rarely(fc.constant('other'));
const ignore = rarely(fc.constantFrom('true', 'wide-selector', 'selector-collision'), 25);
const annotated = (record) => fc.record({ 'syncguard.dev/ignore': ignore, ...record }).map(defined);

const podSpec = fc.oneof(
  { weight: 4, arbitrary: fc.constant({}) },
  fc.record({ labelSelector, namespaceSelector: rarely(fc.constant({}), 2) }).map((term) => ({
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ ...term, topologyKey: 'z' }] } },
  })),
  labelSelector.map((each) => ({ topologySpreadConstraints: [{ maxSkew: 1, topologyKey: 'z', labelSelector: each }] })),
);

const source = fc
  .record({
    kind: fc.constantFrom('Deployment', 'Deployment', 'Deployment', 'StatefulSet', 'DaemonSet', 'Rollout', 'Job'),
    name: fc.tuple(stem, fc.constantFrom('', '-controller-manager')).map((parts) => parts.join('')),
    selector,
    pods: extraLabels,
    labels: extraLabels,
    namespace,
    image: rarely(fc.constant('example.com/shared:2'), 2),
    ports: rarely(fc.constant([{ containerPort: 8080 }]), 2),
    podSpec,
    spec: rarely(
      fc.constantFrom({ replicas: 2, serviceName: 'a' }, { replicas: 2 }, { strategy: { type: 'Recreate' } }),
      2,
    ),
    annotations: annotated({
      'syncguard.dev/name': rarely(fc.constantFrom('chosen', 'a'), 20),
      'syncguard.dev/allow-restart': rarely(fc.constant('true')),
    }),
  })
  .map(({ kind, name, selector, pods, spec, ...options }) =>
    kind === 'Job'
      ? job(name, { ...pods, ...selector }, options)
      : workload(kind, name, selector, { ...options, spec, pods: { ...pods, ...selector } }),
  );

const monitor = (kind) => (name, picked, options) =>
  object(
    'monitoring.coreos.com/v1',
    kind,
    name,
    { spec: { selector: picked, namespaceSelector: options.wide && { matchNames: ['default', 'other'] } } },
    options,
  );
const policy = (spec) => (name, picked, options) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', name, { spec: spec(picked) }, options);
const plainService = (name, { matchLabels }, options) =>
  service(name, matchLabels, { ...options, labels: { ...options.labels, ...matchLabels } });
const FOLLOWERS = [
  plainService,
  plainService,
  plainService,
  plainService,
  (name, picked, options) => ({ ...budget(name, {}, options), spec: { selector: picked } }),
  monitor('PodMonitor'),
  monitor('ServiceMonitor'),
  monitor('ServiceMonitor'),
  policy((picked) => ({ podSelector: picked, ingress: [{ from: [{ podSelector: picked }] }] })),
  policy((picked) => ({ podSelector: picked, policyTypes: ['Egress'], egress: [{}] })),
  policy(() => ({ podSelector: {} })),
];

/** Most followers are named after a workload and select as it does, as in real manifests. */
const follower = fc.record({
  make: fc.constantFrom(...FOLLOWERS),
  of: fc.nat(5),
  suffix: fc.constantFrom('', '-metrics', '-webhook'),
  name: rarely(fc.constant('stray'), 12),
  picked: rarely(labelSelector, 3),
  targets: rarely(fc.array(fc.nat(5), { maxLength: 1 }), 10),
  labels: extraLabels,
  targetPort: rarely(fc.constant(8080), 3),
  wide: rarely(fc.constant(true)),
  annotations: annotated({}),
});

export const idOf = ({ kind, metadata }) => `${metadata.namespace ?? 'default'}/${kind}/${metadata.name}`;

export const application = fc
  .tuple(fc.array(source, { minLength: 1, maxLength: 4 }), fc.array(follower, { maxLength: 7 }))
  .map(([sources, followers]) => {
    const nth = (index) => sources[index % sources.length];
    const made = followers.map(({ make, of, suffix, name, picked, targets, annotations, ...options }) => {
      const { metadata, spec } = nth(of);
      const named = targets && [of, ...targets].map((each) => `${nth(each).kind}/${nth(each).metadata.name}`);
      return make(
        name ?? metadata.name.replace('-controller-manager', '') + suffix,
        picked ?? spec.selector ?? { matchLabels: SCAFFOLD },
        {
          ...options,
          namespace: metadata.namespace,
          annotations: { ...annotations, 'syncguard.dev/targets': named?.join(', ') },
        },
      );
    });
    const distinct = new Map([...sources, ...made].map((each) => [idOf(each), each]));
    return JSON.parse(JSON.stringify([...distinct.values()]));
  });

/** The inputs of a series of syncs: an application from which objects come and go. */
export const history = fc
  .tuple(application, fc.array(fc.array(fc.nat(10), { maxLength: 3 }), { minLength: 2, maxLength: 4 }))
  .map(([objects, absences]) =>
    absences.map((absent) => objects.filter((_, index) => !absent.includes(index))).filter((each) => each.length > 0),
  );

export const config = fc
  .record({
    all: rarely(fc.constant(true)),
    keepSelectors: rarely(fc.constant(true)),
    propagate: rarely(fc.constantFrom(['team'], ['*']), 2),
  })
  .map(defined);

export const style = fc.record({
  indent: fc.constantFrom(2, 4),
  indentSeq: fc.boolean(),
  flowBelow: fc.constantFrom(99, 99, 0, 4, 7),
  quotes: fc.constantFrom('PLAIN', 'QUOTE_DOUBLE', 'QUOTE_SINGLE'),
  comments: fc.boolean(),
  newline: fc.constantFrom('\n', '\n', '\r\n'),
});

/** One text for each object, ready to be joined. */
export function print(objects, { indent, indentSeq, flowBelow, quotes, comments, newline }) {
  return objects.map((each) => {
    const document = new Document(each, { version: '1.1', aliasDuplicateObjects: false });
    visit(document, {
      Map(_, node, path) {
        node.flow = path.length > flowBelow;
        if (comments && !node.flow && node.items.length > 0) node.items[0].key.commentBefore = ' a remark';
      },
    });
    const text = document.toString({
      indent,
      indentSeq,
      defaultStringType: quotes,
      defaultKeyType: 'PLAIN',
      directives: false,
    });
    return `---\n${text}`.replaceAll('\n', newline);
  });
}
