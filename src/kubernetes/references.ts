import { append, memoize } from '../collections.ts';
import type { Field } from '../manifests/field.ts';
import type { Path } from '../manifests/value.ts';
import { CRD, typeOf } from './api-types.ts';
import type { Inventory } from './inventory.ts';
import { fieldsOf, objectId, type KubeObject } from './objects.ts';

/** Where the API server is told to call a Service. */
const SERVICE_CALLERS: Readonly<Record<string, string>> = {
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io': 'webhooks[].clientConfig.service',
  'MutatingWebhookConfiguration.admissionregistration.k8s.io': 'webhooks[].clientConfig.service',
  [CRD]: 'spec.conversion.webhook.clientConfig.service',
  'APIService.apiregistration.k8s.io': 'spec.service',
};

export const AUTOSCALERS: Readonly<Record<string, string>> = {
  'HorizontalPodAutoscaler.autoscaling': 'spec.scaleTargetRef',
  'ScaledObject.keda.sh': 'spec.scaleTargetRef',
  'VerticalPodAutoscaler.autoscaling.k8s.io': 'spec.targetRef',
};

type Referrers = ReadonlyMap<string, readonly KubeObject[]>;

function referrers(
  inventory: Inventory,
  table: Readonly<Record<string, string>>,
  idOf: (reference: Field, from: KubeObject) => string,
): Referrers {
  const byTarget = new Map<string, KubeObject[]>();
  for (const [type, path] of Object.entries(table)) {
    for (const object of inventory.ofType(type)) {
      const references = fieldsOf(object)
        .each(path)
        .filter((reference) => reference.present);
      for (const id of new Set(references.map((reference) => idOf(reference, object)))) append(byTarget, id, object);
    }
  }
  return byTarget;
}

/** By the id of the Service that they call. */
export const webhooksIn = memoize((inventory: Inventory): Referrers =>
  referrers(inventory, SERVICE_CALLERS, (service) =>
    objectId('Service', service.key('namespace').string() ?? '', service.key('name').string() ?? ''),
  ),
);

export function scaleTargetOf(autoscaler: KubeObject): { type: string; name: string; path: Path } {
  const target = fieldsOf(autoscaler).at(AUTOSCALERS[autoscaler.type] as string);
  const type = typeOf(target.key('apiVersion').string() ?? 'apps/v1', target.key('kind').string() ?? 'Deployment');
  return { type, name: target.key('name').string() ?? '', path: target.path };
}

/** By the id of the workload that they scale. */
export const autoscalersIn = memoize((inventory: Inventory): Referrers =>
  referrers(inventory, AUTOSCALERS, (_, from) => {
    const { type, name } = scaleTargetOf(from);
    return objectId(type, from.namespace, name);
  }),
);

const certificateSecretsIn = memoize((inventory: Inventory): ReadonlyMap<string, string[]> => {
  const byService = new Map<string, string[]>();
  for (const certificate of inventory.ofType('Certificate.cert-manager.io')) {
    const spec = fieldsOf(certificate).key('spec');
    for (const host of spec.key('dnsNames').strings()) {
      const [name = '', namespace = certificate.namespace] = host.split('.');
      append(byService, objectId('Service', namespace, name), spec.key('secretName').string() ?? '');
    }
  }
  return byService;
});

/** The Secrets that hold a certificate for the Service's name. */
export function certificateSecretsOf(inventory: Inventory, service: KubeObject): string[] {
  const issuedByOpenShift = service.annotations.get('service.beta.openshift.io/serving-cert-secret-name') ?? [];
  return (certificateSecretsIn(inventory).get(service.id) ?? []).concat(issuedByOpenShift);
}
