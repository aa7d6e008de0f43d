import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, syncguard } from './cli.ts';
import { object } from './manifests.ts';

export const INFRA = 'infrastructure.cluster.x-k8s.io';
export const CONTROL = 'controlplane.cluster.x-k8s.io';
export const VERSIONS = ['v1beta1', 'v1beta2'];

export const core = (kind, name, spec, options = {}) =>
  object(`cluster.x-k8s.io/${options.version ?? 'v1beta2'}`, kind, name, { spec }, options);

/** A provider's object, by `Kind.group`. A bare kind is in the infrastructure group. */
export function provider(type, spec, options) {
  const [kind, ...group] = type.split('.');
  return object(`${group.join('.') || INFRA}/v1beta1`, kind, 'edge', { spec }, options);
}

export function refTo({ apiVersion, kind, metadata: { name } }, version = 'v1beta2') {
  return version === 'v1beta1' ? { apiVersion, kind, name } : { apiGroup: apiVersion.split('/')[0], kind, name };
}

/** `infra` and `controlPlane` are the objects to refer to. */
export function cluster({ pods, services, infra, controlPlane, spec, name = 'edge', ...options } = {}) {
  const blocks = (ranges) => ranges && { cidrBlocks: [ranges].flat() };
  return core(
    'Cluster',
    name,
    {
      clusterNetwork: { pods: blocks(pods), services: blocks(services) },
      infrastructureRef: infra && refTo(infra, options.version),
      controlPlaneRef: controlPlane && refTo(controlPlane, options.version),
      ...spec,
    },
    options,
  );
}

/** A Cluster that uses the class `standard` of `platform`, unless `className` or `from` say otherwise. */
export function classUser(namespace, { className = 'standard', from = 'platform', ...options } = {}) {
  const topology =
    options.version === 'v1beta1'
      ? { class: className, classNamespace: from }
      : { classRef: { name: className, namespace: from } };
  return cluster({ namespace, ...options, spec: { topology, ...options.spec } });
}

/** The template `standard` of a provider's kind. */
export function templateOf(type, spec, options) {
  const made = provider(type.replace(/^\w+/, '$&Template'), { template: { spec } }, options);
  return { ...made, metadata: { ...made.metadata, name: 'standard' } };
}

/** The class `standard`, then its templates. It has workers of the class `small`, and a pool of the class `spot`. */
export function classOf({
  infra,
  controlPlane,
  controlMachines,
  machines,
  bootstrap,
  pool,
  variables,
  patches,
  ...options
}) {
  const isOld = options.version === 'v1beta1';
  const ref = (template) => template && { [isOld ? 'ref' : 'templateRef']: refTo(template, 'v1beta1') };
  const group = (name, infrastructure) => {
    const refs = { infrastructure: ref(infrastructure), bootstrap: ref(bootstrap) };
    return [{ class: name, ...(isOld ? { template: refs } : refs) }];
  };
  const spec = {
    infrastructure: ref(infra),
    controlPlane: { ...ref(controlPlane), machineInfrastructure: ref(controlMachines) },
    workers: { machineDeployments: group('small', machines), machinePools: group('spot', pool) },
    variables: Object.entries(variables ?? {}).map(([name, openAPIV3Schema]) => ({
      name,
      schema: { openAPIV3Schema },
    })),
    patches,
  };
  const templates = new Set([infra, controlPlane, controlMachines, machines, bootstrap, pool].filter(Boolean));
  return [core('ClusterClass', 'standard', spec, options), ...templates];
}

/** A patch of one template. `matchResources` defaults to the infrastructure cluster. */
export function patchOf(
  { apiVersion, kind },
  operations,
  { matchResources = { infrastructureCluster: true }, ...more } = {},
) {
  const jsonPatches = [operations]
    .flat()
    .map(({ op = 'add', path, ...rest }) => ({ op, path: `/spec/template/spec${path}`, ...rest }));
  return { name: 'network', ...more, definitions: [{ selector: { apiVersion, kind, matchResources }, jsonPatches }] };
}

export const valuesOf = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));

/** A Cluster of the class `standard` in its own namespace. */
export function topologyCluster({ values = {}, topology, ...options } = {}) {
  const reference = options.version === 'v1beta1' ? { class: 'standard' } : { classRef: { name: 'standard' } };
  const spec = { topology: { ...reference, version: 'v1.33.0', variables: valuesOf(values), ...topology } };
  return cluster({ pods: '172.20.0.0/16', ...options, spec });
}

export function grant(to, { namespace = 'platform', name, kind = 'Cluster' } = {}) {
  const group = 'cluster.x-k8s.io';
  const spec = { from: [{ group, kind, namespace: to }], to: [{ group, kind: 'ClusterClass', name }] };
  return object('gateway.networking.k8s.io/v1', 'ReferenceGrant', 'classes', { spec }, { namespace });
}

export const namespaceWith = (name, labels) => object('v1', 'Namespace', name, {}, { labels });
export const policy = (allowedNamespaces, more) => ({
  clusterClasses: [{ namespace: 'platform', allowedNamespaces, ...more }],
});

export function machine(address, type = 'InternalIP') {
  return { ...core('Machine', 'edge-1', { clusterName: 'edge' }), status: { addresses: [{ type, address }] } };
}

/** More options: `selector`, `machines` (the template's labels), `infra` and `clusterName`. */
export function workers(name, { selector, machines, infra, clusterName = 'edge', ...options } = {}) {
  const template = {
    metadata: { labels: machines },
    spec: { clusterName, infrastructureRef: infra && refTo(infra, options.version) },
  };
  return core('MachineDeployment', name, { clusterName, selector: { matchLabels: selector }, template }, options);
}

/** Runs the built command, and reads its JSON report. */
export async function reportOf(args, options) {
  const path = join(folderWith(), 'report.json');
  const { status, stderr } = await syncguard(['--format', 'json', '--report', path, ...args], options);
  if (status > 1) throw new Error(stderr);
  return { status, stderr, report: JSON.parse(readFileSync(path, 'utf8')) };
}
