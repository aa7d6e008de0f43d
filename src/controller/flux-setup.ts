// Flux's limits on tenants are flags of its controllers. They are read from there, so that nobody has to repeat them.
import { parseArgs } from 'node:util';
import { unique } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';

export interface FluxSetup {
  noCrossNamespaceRefs: boolean;
  noRemoteBases: boolean;
  defaultServiceAccount?: string;
}

const ACCOUNT = 'default-service-account';

function readArgs(args: readonly string[]): FluxSetup {
  const { values } = parseArgs({ args: [...args], strict: false, options: { [ACCOUNT]: { type: 'string' } } });
  const isOn = (flag: string): boolean => !/^(undefined|0|f|false)$/i.test(String(values[flag]));
  return {
    noCrossNamespaceRefs: isOn('no-cross-namespace-refs'),
    noRemoteBases: isOn('no-remote-bases'),
    defaultServiceAccount: (values[ACCOUNT] as string | undefined) || undefined,
  };
}

function argsOf(deployments: readonly KubeObject[], controller: string): string[][] {
  return deployments
    .filter(({ name }) => name.includes(controller))
    .map((each) => fieldsOf(each).each('spec.template.spec.containers[]'))
    .map((containers) =>
      containers.flatMap((each) => [...each.key('command').strings(), ...each.key('args').strings()]),
    );
}

/** Of several shards the strictest counts, and so does helm-controller's ban. */
export function fluxSetupOf(deployments: readonly KubeObject[], stated: readonly string[] | undefined): FluxSetup {
  const shards = (stated ? [stated] : argsOf(deployments, 'kustomize-controller')).map(readArgs);
  const accounts = unique(shards.flatMap((each) => each.defaultServiceAccount ?? []));
  if (shards.length === 0 || accounts.length > 1)
    throw new CannotRun(
      `syncguard cannot tell what Flux lets a tenant do, since its namespace has ${shards.length === 0 ? 'no Deployment of kustomize-controller' : `several with different values of --${ACCOUNT}`}. Its operator can give the flags as flux.controllerArgs in its config`,
    );
  const all = [...shards, ...argsOf(deployments, 'helm-controller').map(readArgs)];
  return {
    noCrossNamespaceRefs: all.some((each) => each.noCrossNamespaceRefs),
    noRemoteBases: shards.some((each) => each.noRemoteBases),
    defaultServiceAccount: accounts[0],
  };
}

/** The namespace that a reference of this object leads to, if Flux allows that. */
export function namespaceReferredTo(
  reference: { kind: string; name: string; namespace?: string },
  from: { namespace: string },
  { noCrossNamespaceRefs }: FluxSetup,
): string {
  const namespace = reference.namespace || from.namespace;
  if (namespace === from.namespace || !noCrossNamespaceRefs) return namespace;
  throw new CannotRun(
    `${nameOf(reference)} is in the namespace ${namespace}, and Flux bans references across namespaces`,
  );
}
