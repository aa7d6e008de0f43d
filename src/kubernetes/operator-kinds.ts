// Where operators take their pods' labels and annotations from. The paths are the same in every served version.
import { words } from '../collections.ts';
import type { ChangeEffect, KindFacts, TemplateChange, TemplateLocation } from './kind-facts.ts';
import { inGroup, type OneOrMore } from './rows.ts';
import { QUEUE_KEYS } from './well-known-labels.ts';

type Rows = [type: string, facts: KindFacts][];

const kinds = (types: OneOrMore, templates: TemplateLocation[], facts?: KindFacts): Rows =>
  [types].flat().map((type) => [type, { ...facts, templates }]);

/** `paths` must be in the manifest, and `metadata` is made below them. */
const pods = (paths: OneOrMore, metadata: string, change: TemplateChange): TemplateLocation[] =>
  [paths].flat().map((path) => ({ path, metadata, makes: 'pods', change }));

const under = (start: string, ends: string): string[] => words(ends).map((end) => `${start}.${end}`);
const restarts = (replicas?: string, strategy?: string): TemplateChange => ({
  effect: 'restarts pods',
  replicas,
  strategy,
});
const NEW_PODS: TemplateChange = { effect: 'only new pods' };

const prometheus = kinds(
  inGroup('monitoring.coreos.com', 'Prometheus', 'PrometheusAgent', 'Alertmanager', 'ThanosRuler'),
  pods('spec', 'podMetadata', restarts('spec.replicas')),
  {
    reserved: words(`app.kubernetes.io/name app.kubernetes.io/version operator.prometheus.io/* prometheus alertmanager
      thanos-ruler kubectl.kubernetes.io/default-container`),
  },
);

const ofPostgres = { reserved: ['cnpg.io/*', '*.cnpg.io/*', 'role'] };
const postgres = [
  ...kinds(
    'Cluster.postgresql.cnpg.io',
    pods('spec', 'inheritedMetadata', { effect: 'in place' }).map((each) => ({ ...each, labelsServices: true })),
    ofPostgres,
  ),
  ...kinds(
    'Pooler.postgresql.cnpg.io',
    pods('spec.template', 'metadata', restarts('spec.instances', 'spec.deploymentStrategy.type')),
    {
      ...ofPostgres,
      withoutTemplate: ['it has no spec.template', 'Add one, with "spec: {containers: []}".'],
    },
  ),
];

const ofKafka = (...names: string[]): string[] => inGroup('kafka.strimzi.io', ...names);
const ofStrimzi: KindFacts = {
  reserved: ['strimzi.io/*', '*.strimzi.io/*'],
  marksPods: { name: 'strimzi.io/cluster', kind: 'strimzi.io/kind' },
  passesOn: {
    keys: /^(?!app\.kubernetes\.io\/(?!part-of)|kustomize\.toolkit\.fluxcd\.io|strimzi\.io\/)/,
    effect: 'restarts pods',
  },
};
const KAFKA_PARTS = under('spec', 'kafka zookeeper entityOperator cruiseControl kafkaExporter');
const strimzi = [
  // Brokers get the labels of their node pool, and not their Kafka's.
  ...kinds(ofKafka('Kafka'), pods(KAFKA_PARTS, 'template.pod.metadata', restarts()), {
    reserved: ofStrimzi.reserved,
    marksPods: ofStrimzi.marksPods,
    overriddenBy: { type: 'KafkaNodePool.kafka.strimzi.io', label: 'strimzi.io/cluster' },
  }),
  ...kinds(
    ofKafka('KafkaConnect', 'KafkaMirrorMaker', 'KafkaMirrorMaker2', 'KafkaBridge'),
    pods('spec', 'template.pod.metadata', restarts('spec.replicas', 'spec.template.deployment.deploymentStrategy')),
    ofStrimzi,
  ),
  ...kinds(ofKafka('KafkaNodePool'), pods('spec.template.pod', 'metadata', restarts()), {
    ...ofStrimzi,
    marksPods: { name: 'strimzi.io/pool-name' },
    withoutTemplate: [
      "it has no spec.template.pod, and one would take the place of its Kafka's whole pod template",
      'Set the key on the Kafka.',
    ],
  }),
];

const elastic = (types: string, paths: OneOrMore, replicas?: string): Rows =>
  kinds(
    words(types).map((type) => `${type}.k8s.elastic.co`),
    pods(paths, 'podTemplate.metadata', restarts(replicas)),
    { reserved: ['k8s.elastic.co/*', '*.k8s.elastic.co/*'] },
  );
const eck = [
  ...elastic('Elasticsearch.elasticsearch', 'spec.nodeSets[]'),
  ...elastic(
    `Kibana.kibana ApmServer.apm EnterpriseSearch.enterprisesearch ElasticMapsServer.maps Logstash.logstash
      PackageRegistry.packageregistry`,
    'spec',
    'spec.count',
  ),
  ...elastic('AutoOpsAgentPolicy.autoops', 'spec'),
  ...elastic('Beat.beat', under('spec', 'daemonSet deployment')),
  ...elastic('Agent.agent', under('spec', 'daemonSet deployment statefulSet')),
];

const knative = ['Service', 'Configuration'].flatMap((kind) =>
  kinds(
    inGroup('serving.knative.dev', kind),
    // Its webhook rejects a change to a named revision.
    pods('spec.template', 'metadata', {
      effect: 'new revision',
      except: { path: 'spec.template.metadata.name', effect: 'immutable' },
    }),
    {
      reserved: ['knative.dev/*', '*.knative.dev/*'],
      marksPods: {
        name: `serving.knative.dev/${kind.toLowerCase()}`,
        generation: 'serving.knative.dev/configurationGeneration',
      },
    },
  ),
);

const workflows = (names: string, spec: string): Rows =>
  kinds(
    inGroup('argoproj.io', ...words(names)),
    pods(spec, 'podMetadata', NEW_PODS).map((each) => ({ ...each, unless: `${spec}.workflowTemplateRef` })),
    {
      reserved: QUEUE_KEYS,
      evaluates: '{{',
      withoutTemplate: [
        'Argo Workflows may be set to reject podMetadata beside a workflowTemplateRef',
        'Set the key on the template that it names.',
      ],
    },
  );

const JOB_SET: TemplateChange = { effect: 'immutable' };
const batches = [
  ...workflows('Workflow WorkflowTemplate ClusterWorkflowTemplate', 'spec'),
  ...workflows('CronWorkflow', 'spec.workflowSpec'),
  ...kinds(
    'LeaderWorkerSet.leaderworkerset.x-k8s.io',
    pods(under('spec.leaderWorkerTemplate', 'leaderTemplate workerTemplate'), 'metadata', restarts()),
    { reserved: [...QUEUE_KEYS, 'leaderworkerset.sigs.k8s.io/*'] },
  ),
  ...kinds(
    'JobSet.jobset.x-k8s.io',
    [
      { path: 'spec.replicatedJobs[].template', makes: 'jobs', change: JOB_SET },
      ...pods('spec.replicatedJobs[].template.spec.template', 'metadata', JOB_SET),
    ],
    { reserved: [...QUEUE_KEYS, 'jobset.sigs.k8s.io/*', '*.jobset.sigs.k8s.io/*'] },
  ),
];

const rayGroups = (spec: string): string[] => under(spec, 'headGroupSpec.template workerGroupSpecs[].template');
const rayJob = (spec: string): string[] => [...rayGroups(`${spec}.rayClusterSpec`), `${spec}.submitterPodTemplate`];
const ray = (kind: string, paths: string[], change: TemplateChange): Rows =>
  kinds(`${kind}.ray.io`, pods(paths, 'metadata', change), {
    reserved: [...QUEUE_KEYS, 'ray.io/*', 'app.kubernetes.io/name', 'app.kubernetes.io/created-by'],
  });
const rays = [
  ...ray('RayCluster', rayGroups('spec'), {
    ...NEW_PODS,
    except: { path: 'spec.upgradeStrategy.type', value: 'Recreate', effect: 'restarts pods' },
  }),
  ...ray('RayService', rayGroups('spec.rayClusterConfig'), restarts()),
  ...ray('RayJob', rayJob('spec'), NEW_PODS),
  ...ray('RayCronJob', rayJob('spec.jobTemplate'), NEW_PODS),
];

const spark = (kind: string, spec: string, effect: ChangeEffect): Rows =>
  kinds(`${kind}.sparkoperator.k8s.io`, pods(under(spec, 'driver executor'), '', { effect }), {
    reserved: [...QUEUE_KEYS, 'sparkoperator.k8s.io/*', 'spark-role', 'spark-app-*', 'spark-exec-*', 'spark-version'],
    passesOn: { keys: /^(?!kueue\.x-k8s\.io\/)/, effect: 'only new pods' },
  });

export const OPERATOR_KINDS: ReadonlyMap<string, KindFacts> = new Map([
  ...prometheus,
  ...postgres,
  ...strimzi,
  ...eck,
  ...knative,
  ...batches,
  ...rays,
  ...spark('SparkApplication', 'spec', 'runs again'),
  ...spark('ScheduledSparkApplication', 'spec.template', 'only new pods'),
]);
