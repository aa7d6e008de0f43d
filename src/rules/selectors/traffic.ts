// Where a Service or a monitor sends its traffic.
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { valueAt } from '../../manifests/value.ts';

const PORT_PATHS: Readonly<Record<string, string>> = {
  Service: 'spec.ports[]',
  'PodMonitor.monitoring.coreos.com': 'spec.podMetricsEndpoints[]',
};

export const isHeadless = ({ body }: KubeObject): boolean => valueAt(body, ['spec', 'clusterIP']) === 'None';

export function targetPortsOf(object: KubeObject): (string | number)[] {
  if (object.type !== 'Service') return [];
  return fieldsOf(object)
    .each('spec.ports[]')
    .flatMap((port) => port.key('targetPort').numberOrString() ?? port.key('port').numberOrString() ?? []);
}

/** The names of the ports that it sends traffic to. `undefined` if it can reach a pod that declares none. */
export function namedPortsOf(object: KubeObject): string[] | undefined {
  const path = PORT_PATHS[object.type];
  const ports = path === undefined ? [] : fieldsOf(object).each(path);
  const targets = ports.map((port) => port.key(object.type === 'Service' ? 'targetPort' : 'port').value);
  // A headless Service gives out the address of each pod, whatever its ports.
  return targets.length > 0 && !isHeadless(object) && targets.every((each) => typeof each === 'string')
    ? targets
    : undefined;
}
