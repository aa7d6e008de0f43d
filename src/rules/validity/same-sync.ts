// A dry run stores nothing, so the server judges each object without the rest of its sync.
import { words } from '../../collections.ts';
import { escapeRegExp } from '../../globs.ts';
import { groupOf } from '../../kubernetes/api-types.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { child, parsePath, valueAt, type Value } from '../../manifests/value.ts';
import type { Refusal, RefusalCause } from './answer.ts';

/** What is synced together with an object. */
export interface Sync {
  objects: readonly KubeObject[];
  /** It holds more, which could not be rendered. */
  isPartial: boolean;
  /** Whether the sync is seen to make or change this one. */
  changes: (object: KubeObject) => boolean;
}

interface Need {
  causes: readonly RefusalCause[];
  /** It is there, so only a change to it can help. */
  mustChange?: true;
  isMetBy: (other: KubeObject, object: KubeObject, refusal: Refusal, sync: Sync) => boolean;
}

const get = ({ body }: KubeObject, path: string): Value | undefined => valueAt(body, parsePath(path));
const itemsAt = (object: KubeObject, path: string): (Value | undefined)[] => [get(object, path) ?? []].flat();

const mentions = ({ message }: Refusal, name: Value | undefined): boolean =>
  typeof name === 'string' &&
  message.includes(name) &&
  new RegExp(`(?<![\\w.-])${escapeRegExp(name)}(?![\\w-]|\\.\\w)`).test(message);

/** A CRD, or what Crossplane or Gatekeeper makes one from. */
function defines(other: KubeObject, { kind, apiVersion }: KubeObject): boolean {
  if (other.kind === 'ConstraintTemplate') return get(other, 'spec.crd.spec.names.kind') === kind;
  return (
    get(other, 'spec.group') === groupOf(apiVersion) &&
    ['spec.names.kind', 'spec.claimNames.kind'].some((path) => get(other, path) === kind)
  );
}

function serves(other: KubeObject, object: KubeObject): boolean {
  const [group, version] = object.apiVersion.split('/');
  if (other.kind === 'APIService') return other.name === `${version}.${group}`;
  const versions = itemsAt(other, 'spec.versions');
  const isServed = (each: Value | undefined): boolean =>
    child(each, 'name') === version && child(each, 'served') !== false;
  return defines(other, object) && (versions.length === 0 || versions.some(isServed));
}

const isNamespaceOf = (other: KubeObject, object: KubeObject): boolean =>
  other.type === 'Namespace' && other.name === object.namespace;
const isBeside = (other: KubeObject, object: KubeObject): boolean => ['', object.namespace].includes(other.namespace);

function isNamedAsMissing(other: KubeObject, _: KubeObject, refusal: Refusal): boolean {
  const text = refusal.message.toLowerCase();
  if (!/not found|not exist|no \w+ with name|(not|unable to|failed to) (find|get)/.test(text)) return false;
  // Most messages begin with the name of the refused object, which others may share.
  const message = refusal.message.replace(/^\S+ "[^"]*" is (forbidden|invalid): /, '');
  return (
    text.replaceAll(' ', '').includes(other.kind.toLowerCase().replace(/^cluster/, '')) &&
    mentions({ ...refusal, message }, other.name)
  );
}

function grantsUs(other: KubeObject, object: KubeObject, { user }: Refusal, { objects, changes }: Sync): boolean {
  if (!other.type.endsWith('RoleBinding.rbac.authorization.k8s.io') || !isBeside(other, object)) return false;
  const isUs = (subject: Value | undefined): boolean => {
    const [kind, name, namespace] = ['kind', 'name', 'namespace'].map((key) => child(subject, key));
    if (kind === 'User') return user !== undefined && name === user;
    const [, home, account] = /^system:serviceaccount:(.*):(.*)$/.exec(user ?? '') ?? [];
    return kind === 'ServiceAccount' && name === account && (namespace ?? other.namespace) === home;
  };
  const isItsRole = (each: KubeObject): boolean =>
    each.kind === get(other, 'roleRef.kind') && each.name === get(other, 'roleRef.name') && isBeside(each, other);
  return itemsAt(other, 'subjects').some(isUs) && (changes(other) || objects.filter(isItsRole).some(changes));
}

const POLICY_GROUPS = /^admissionregistration\.k8s\.io$|(^|\.)(kyverno\.io|gatekeeper\.sh|kubewarden\.io)$/;
const LIMITS = words('ResourceQuota LimitRange');

function isNamedPolicy(other: KubeObject, _: KubeObject, refusal: Refusal): boolean {
  const webhooks = itemsAt(other, 'webhooks').map((each) => child(each, 'name'));
  const excepted = itemsAt(other, 'spec.exceptions').map((each) => child(each, 'policyName'));
  const message = refusal.message.replace(/^\S+ "[^"]*" is forbidden: /, '');
  return (
    POLICY_GROUPS.test(groupOf(other.apiVersion)) &&
    [...(webhooks.length > 0 ? webhooks : [other.name]), ...excepted].some((name) =>
      mentions({ ...refusal, message }, name),
    )
  );
}

/** The parameters of a policy, where the sync holds its binding too. */
function isParameter(other: KubeObject, _: KubeObject, refusal: Refusal, { objects }: Sync): boolean {
  if (!refusal.message.includes("' with binding '")) return false;
  return objects.some((each) => get(each, 'spec.paramRef.name') === other.name && mentions(refusal, each.name));
}

const NEEDS: readonly Need[] = [
  { causes: ['no-kind'], isMetBy: serves },
  { causes: ['no-namespace'], isMetBy: isNamespaceOf },
  { causes: ['forbidden'], isMetBy: grantsUs },
  { causes: ['invalid', 'malformed'], mustChange: true, isMetBy: defines },
  { causes: ['denied'], isMetBy: isNamedAsMissing },
  { causes: ['denied', 'webhook-failed'], mustChange: true, isMetBy: isNamedPolicy },
  { causes: ['denied'], mustChange: true, isMetBy: isParameter },
  // Its labels choose the Pod Security level, and which policies and webhooks apply.
  { causes: ['denied', 'webhook-failed'], mustChange: true, isMetBy: isNamespaceOf },
  {
    causes: ['denied', 'taken'],
    mustChange: true,
    isMetBy: (other, object, { message }) =>
      LIMITS.includes(other.type) && isBeside(other, object) && /quota|usage per|ratio per/.test(message),
  },
  {
    causes: ['webhook-failed'],
    isMetBy: ({ type, name, namespace }, _, { message }) =>
      type === 'Service' && message.includes(`//${name}.${namespace}.svc`),
  },
];

/** The object of the same sync that may end this refusal once it is applied. */
export function awaitedBy(object: KubeObject, refusal: Refusal, sync: Sync): KubeObject | undefined {
  const needs = NEEDS.filter(({ causes }) => causes.includes(refusal.cause));
  return sync.objects.find(
    (other) =>
      other.id !== object.id &&
      needs.some(
        ({ mustChange, isMetBy }) => (!mustChange || sync.changes(other)) && isMetBy(other, object, refusal, sync),
      ),
  );
}
