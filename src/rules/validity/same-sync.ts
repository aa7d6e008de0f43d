// A dry run stores nothing, so the server judges each object without the rest of its sync.
import { isDeepStrictEqual } from 'node:util';
import { words } from '../../collections.ts';
import { escapeRegExp } from '../../globs.ts';
import { groupOf } from '../../kubernetes/api-types.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { child, itemsAt, parsePath, textAt, valueAt, without, type Value } from '../../manifests/value.ts';
import type { Answer, Refusal, RefusalCause } from './answer.ts';

/** What is synced together with an object. */
export interface Sync {
  objects: readonly KubeObject[];
  /** It holds more, which could not be rendered. */
  isPartial: boolean;
  /** Whether the sync is seen to make this one, or to change that part of it. */
  changes: (object: KubeObject, partOf?: (version: KubeObject) => unknown) => boolean;
}

const contentOf = ({ body }: KubeObject): unknown => without(body, 'metadata', 'status');

/** The object before the sync and after it. What lacks its namespace or its kind is new. */
function versionsOf(answer: Answer): [before?: KubeObject, after?: KubeObject] {
  if (answer.outcome === 'accepted') return [answer.live, answer.stored];
  const isNew = answer.outcome === 'refused' && ['no-kind', 'no-namespace'].includes(answer.refusal.cause);
  return isNew || answer.outcome === 'recreated' ? [undefined, answer.object] : [];
}

/** `others` are synced too, and were not asked about. */
export function syncOf(answers: readonly Answer[], others: readonly KubeObject[], isPartial: boolean): Sync {
  const applied = answers.filter(({ outcome }) => outcome !== 'skipped');
  const versions = new Map(applied.map((each) => [each.object, versionsOf(each)]));
  return {
    objects: [...versions.keys(), ...others],
    isPartial,
    changes(object, partOf = contentOf) {
      const [before, after] = (versions.get(object) ?? []).map((each) => each && partOf(each));
      return !isDeepStrictEqual(before, after);
    },
  };
}

interface Need {
  causes: readonly RefusalCause[];
  /** It is there, so only a change to this part of it can help. */
  mustChange?: (other: KubeObject, refusal: Refusal) => unknown;
  isMetBy: (other: KubeObject, object: KubeObject, refusal: Refusal, sync: Sync) => boolean;
}

const get = ({ body }: KubeObject, path: string): Value | undefined => valueAt(body, parsePath(path));
const listAt = ({ body }: KubeObject, path: string): Value[] => itemsAt(body, parsePath(path));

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
  const versions = listAt(other, 'spec.versions');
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
  return (
    listAt(other, 'subjects').some(isUs) && (changes(other) || objects.filter(isItsRole).some((role) => changes(role)))
  );
}

const POLICY_GROUPS = /^admissionregistration\.k8s\.io$|(^|\.)(kyverno\.io|gatekeeper\.sh|kubewarden\.io)$/;
const LIMITS = words('ResourceQuota LimitRange');

function isNamedPolicy(other: KubeObject, _: KubeObject, refusal: Refusal): boolean {
  const webhooks = listAt(other, 'webhooks').map((each) => child(each, 'name'));
  const excepted = listAt(other, 'spec.exceptions').map((each) => child(each, 'policyName'));
  const message = refusal.message.replace(/^\S+ "[^"]*" is forbidden: /, '');
  return (
    POLICY_GROUPS.test(groupOf(other.apiVersion)) &&
    [...(webhooks.length > 0 ? webhooks : [other.name]), ...excepted].some((name) =>
      mentions({ ...refusal, message }, name),
    )
  );
}

/** Its labels choose the Pod Security level, and which policies and webhooks apply. */
function admissionLabels({ labels }: KubeObject, { message }: Refusal): unknown {
  const isPodSecurity = message.includes('violates PodSecurity');
  return new Map([...labels].filter(([key]) => !isPodSecurity || key.startsWith('pod-security.kubernetes.io/')));
}

function holdsNamedPort(service: KubeObject, refusal: Refusal): true | undefined {
  return (
    listAt(service, 'spec.ports').some((port) => mentions(refusal, textAt(port, ['nodePort']) || undefined)) ||
    undefined
  );
}

const NEEDS: readonly Need[] = [
  { causes: ['no-kind'], isMetBy: serves },
  { causes: ['no-namespace'], isMetBy: isNamespaceOf },
  { causes: ['forbidden'], isMetBy: grantsUs },
  { causes: ['invalid', 'malformed'], mustChange: contentOf, isMetBy: defines },
  { causes: ['denied'], isMetBy: isNamedAsMissing },
  { causes: ['denied', 'webhook-failed'], mustChange: contentOf, isMetBy: isNamedPolicy },
  { causes: ['denied'], mustChange: contentOf, isMetBy: ({ name }, _, { parameter }) => name === parameter },
  { causes: ['denied', 'webhook-failed'], mustChange: admissionLabels, isMetBy: isNamespaceOf },
  { causes: ['taken'], mustChange: holdsNamedPort, isMetBy: ({ type }) => type === 'Service' },
  {
    causes: ['denied'],
    mustChange: contentOf,
    isMetBy: ({ type }, _, { message }) =>
      type === 'StorageClass.storage.k8s.io' && message.includes('must support resize'),
  },
  {
    causes: ['denied', 'taken'],
    mustChange: contentOf,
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
        ({ mustChange, isMetBy }) =>
          isMetBy(other, object, refusal, sync) &&
          (!mustChange || sync.changes(other, (each) => mustChange(each, refusal))),
      ),
  );
}
