import { flatMap } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { readDocuments, type Document, type ParsedSource, type Source } from '../manifests/documents.ts';
import { Field, typeName, type Origin } from '../manifests/field.ts';
import { isMapping, valueAt, type Mapping, type Value } from '../manifests/value.ts';
import { isClusterScoped, typeOf } from './api-types.ts';
import type { Labels } from './labels.ts';

export interface KubeObject {
  /** `Kind.group`, or `Kind` in the core group. Tables are keyed by it, never by version. */
  type: string;
  apiVersion: string;
  kind: string;
  /** The `generateName` prefix when the server picks the name. */
  name: string;
  generated: boolean;
  /** Empty for a cluster-scoped kind. */
  namespace: string;
  /** Two objects with one id are one object to the API server. */
  id: string;
  labels: Labels;
  annotations: Labels;
  /** A SOPS document: any edit would break its MAC. */
  encrypted: boolean;
  body: Mapping;
  origin: Origin;
}

export function objectId(type: string, namespace: string, name: string): string {
  // Ids are sorted and looked up. Unlike a template, `join` makes a string that needs no flattening first.
  return [namespace, name, type].join('/');
}

/** `Kind/name`, as kubectl and the `targets` annotation write it. */
export function nameOf({ kind, name }: { kind: string; name: string }): string {
  return `${kind}/${name}`;
}

/** Otherwise it goes wherever it is applied. */
export function namesNamespace({ body }: KubeObject): boolean {
  return Boolean(valueAt(body, ['metadata', 'namespace']));
}

export function fieldsOf(object: KubeObject): Field {
  return new Field(object.body, [], object.origin, nameOf(object));
}

export function toObject(body: Value, origin: Origin, defaultNamespace: string): KubeObject {
  const anonymous = new Field(body, [], origin, 'this document');
  if (!isMapping(body)) return anonymous.fail(`is not a Kubernetes object: it is ${typeName(body)}`);
  const required = (key: 'kind' | 'apiVersion'): string =>
    anonymous.key(key).string() ||
    origin.implied?.[key] ||
    anonymous.fail(`is not a Kubernetes object: it has no ${key}`);
  const kind = required('kind');
  const apiVersion = required('apiVersion');
  const unnamed = new Field(body, [], origin, kind).key('metadata');
  const ownName = unnamed.key('name').string();
  const name =
    ownName ||
    unnamed.key('generateName').string() ||
    unnamed.fail(
      `has no name${kind === 'Kustomization' ? '. Pipe in the output of "kustomize build", not its input' : ''}`,
    );
  const metadata = new Field(body, [], origin, nameOf({ kind, name })).key('metadata');
  const type = typeOf(apiVersion, kind);
  const namespace = isClusterScoped(type) ? '' : metadata.key('namespace').string() || defaultNamespace;
  return {
    type,
    apiVersion,
    kind,
    name,
    generated: !ownName,
    namespace,
    id: objectId(type, namespace, ownName || `${name}*`),
    labels: metadata.key('labels').stringMap(),
    annotations: metadata.key('annotations').stringMap(),
    encrypted: valueAt(body, ['sops', 'mac']) !== undefined,
    body,
    origin,
  };
}

function flatten(value: Value, origin: Origin, namespace: string): KubeObject[] {
  if (!isMapping(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List') || !('items' in value))
    return [toObject(value, origin, namespace)];
  const list = new Field(value, [], origin, value.kind);
  const implied =
    value.kind === 'List'
      ? undefined
      : { kind: value.kind.slice(0, -'List'.length), apiVersion: list.key('apiVersion').string() };
  const items = list.key('items').items();
  return flatMap(items, ({ value, path }) =>
    flatten(value ?? null, { ...origin, path: [...origin.path, ...path], implied }, namespace),
  );
}

export function objectsIn(documents: readonly Document[], namespace: string): KubeObject[] {
  return flatMap(documents, (document) =>
    document.value === null ? [] : flatten(document.value, { document, path: [] }, namespace),
  );
}

/** Fails on a source with no objects, which is what a failed command leaves. */
export function requireObjects({ name, documents }: ParsedSource, namespace: string): KubeObject[] {
  const objects = objectsIn(documents, namespace);
  if (objects.length > 0) return objects;
  throw new CannotRun(`${name}: holds no objects. If a command feeds it, that command may have failed`);
}

/** For files beside the input. An empty List is fine; an empty file is what a failed command leaves. */
export function readObjects(source: Source, namespace: string): KubeObject[] {
  const documents = readDocuments(source);
  if (documents.every(({ value }) => value === null)) throw new CannotRun(`${source.name}: holds no objects`);
  return objectsIn(documents, namespace);
}
