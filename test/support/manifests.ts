import { parseAllDocuments, stringify } from 'yaml';

export const NAME = 'app.kubernetes.io/name';
export const COMPONENT = 'app.kubernetes.io/component';
export const WORKLOAD = 'syncguard.dev/workload';
export const SCAFFOLD = { 'control-plane': 'controller-manager' };

/** `options` may hold `namespace`, `labels` and `annotations`. */
export function object(apiVersion, kind, name, body = {}, { namespace, labels, annotations } = {}) {
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations }, ...body };
}

function template(
  name,
  labels,
  { image = `example.com/${name}:1`, command, ports = [{ containerPort: 9443 }], podSpec },
) {
  return { metadata: { labels }, spec: { containers: [{ name: 'main', image, command, ports }], ...podSpec } };
}

/** More options: `pods` (labels beside the selector's), `image`, `command`, `ports`, `podSpec` and `spec`. */
export function workload(kind, name, selector, options = {}) {
  const spec = {
    selector: { matchLabels: selector },
    template: template(name, { ...selector, ...options.pods }, options),
    ...options.spec,
  };
  return object(kind === 'Rollout' ? 'argoproj.io/v1alpha1' : 'apps/v1', kind, name, { spec }, options);
}

export const deployment = (name, selector, options) => workload('Deployment', name, selector, options);

export function job(name, labels, options = {}) {
  const podSpec = { restartPolicy: 'Never', ...options.podSpec };
  return object(
    'batch/v1',
    'Job',
    name,
    { spec: { template: template(name, labels, { ports: [], ...options, podSpec }), ...options.spec } },
    options,
  );
}

export function service(name, selector, options = {}) {
  return object(
    'v1',
    'Service',
    name,
    { spec: { selector, ports: [{ port: 443, targetPort: options.targetPort ?? 9443 }], ...options.spec } },
    options,
  );
}

export function budget(name, selector, options) {
  return object(
    'policy/v1',
    'PodDisruptionBudget',
    name,
    { spec: { maxUnavailable: 1, selector: { matchLabels: selector } } },
    options,
  );
}

/** `entries` are what it scrapes. `options` may hold `kind` and `spec`. */
export function scraper(name, matchLabels, entries, { kind = 'ServiceMonitor', spec, ...options } = {}) {
  const list = kind === 'ServiceMonitor' ? 'endpoints' : 'podMetricsEndpoints';
  const body = { spec: { selector: { matchLabels }, [list]: entries, ...spec } };
  return object('monitoring.coreos.com/v1', kind, name, body, options);
}

export const autoscaler = (name, scaleTargetRef) =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', name, { spec: { scaleTargetRef } });

/** What a project generator gives: a Deployment and a webhook Service that select on scaffold labels. */
export function operator(name, options) {
  return [
    deployment(`${name}-controller-manager`, SCAFFOLD, options),
    service(`${name}-webhook-service`, SCAFFOLD, { namespace: options?.namespace }),
  ];
}

/** Text stays as it is. Objects, in arrays of any depth, become a YAML stream. */
export function toYaml(manifests) {
  if (typeof manifests === 'string') return manifests;
  return [manifests]
    .flat(Infinity)
    .map((each) => stringify(each, { version: '1.1', aliasDuplicateObjects: false }))
    .join('---\n');
}

/** Reads with another parser than the product's. */
export function fromYaml(text) {
  return parseAllDocuments(text, { merge: true, uniqueKeys: false })
    .map((document) => document.toJS())
    .filter(Boolean)
    .flatMap((each) => each.items ?? each);
}

export function pick(objects, key) {
  const found = objects.find(({ kind, metadata }) => `${kind}/${metadata.name}` === key);
  if (!found) throw new Error(`there is no ${key}`);
  return found;
}
