// What an Argo CD Application says of how its objects are applied.
import { globs } from '../globs.ts';
import type { Field } from '../manifests/field.ts';
import { parsePointer, valueAt, type Path } from '../manifests/value.ts';
import { groupOf } from './api-types.ts';
import { fieldsOf, type KubeObject } from './objects.ts';

/** A field and all below it. `*` is each item of a list. */
interface IgnoredField {
  steps: string[];
  /** The expression goes on in a way that is not worked out, so it means only some of that. */
  isPartial: boolean;
}

interface IgnoredDifference {
  /** Globs. */
  group: string;
  kind: string;
  name?: string;
  namespace?: string;
  fields: IgnoredField[];
  managers: string[];
}

export interface ApplicationSync {
  options: readonly string[];
  /** With RespectIgnoreDifferences, a sync leaves these fields as they are deployed. */
  ignored: readonly IgnoredDifference[];
}

function readPointer(pointer: string): IgnoredField {
  return { steps: parsePointer(pointer), isPartial: false };
}

const JQ_STEP = /\s*\|?\s*(?:\.(\w+)|\.?\[?"([^"\\]*)"\]?|\.?\[(\d*)\])\??/gy;

function readJqPath(expression: string): IgnoredField {
  const found = [...expression.matchAll(JQ_STEP)];
  return {
    steps: found.map(([, key, quoted, index]) => key ?? quoted ?? (index || '*')),
    isPartial: found.map(([text]) => text).join('') !== expression.trimEnd(),
  };
}

function readIgnored(entry: Field): IgnoredDifference {
  const text = (key: string): string | undefined => entry.key(key).string() || undefined;
  return {
    group: text('group') ?? '',
    kind: text('kind') ?? '',
    name: text('name'),
    namespace: text('namespace'),
    fields: [
      ...entry.key('jsonPointers').strings().map(readPointer),
      ...entry.key('jqPathExpressions').strings().map(readJqPath),
    ],
    managers: entry.key('managedFieldsManagers').strings(),
  };
}

export function syncOf(application: KubeObject): ApplicationSync {
  const spec = fieldsOf(application).key('spec');
  const options = spec.at('syncPolicy.syncOptions').strings();
  const isRespected = options.includes('RespectIgnoreDifferences=true');
  return { options, ignored: isRespected ? spec.each('ignoreDifferences[]').map(readIgnored) : [] };
}

function isManagedBy(managers: readonly string[], deployed: KubeObject, path: Path): boolean {
  const firstIndex = path.findIndex((step) => typeof step === 'number');
  const keys = (firstIndex === -1 ? path : path.slice(0, firstIndex)).map((key) => `f:${key}`);
  return fieldsOf(deployed)
    .each('metadata.managedFields[]')
    .filter((entry) => managers.includes(entry.key('manager').string() ?? ''))
    .some((entry) => valueAt(entry.key('fieldsV1').value, keys));
}

/** Whether a sync leaves this field of the deployed object alone, whatever the manifest says. */
export function isLeftAlone(deployed: KubeObject, path: Path, sync?: ApplicationSync): boolean | 'unknown' {
  const entries = (sync?.ignored ?? []).filter(
    ({ group, kind, name = deployed.name, namespace = deployed.namespace }) =>
      globs([group])(groupOf(deployed.apiVersion)) &&
      globs([kind])(deployed.kind) &&
      name === deployed.name &&
      namespace === deployed.namespace,
  );
  const along = entries
    .flatMap(({ fields }) => fields)
    .filter(({ steps }) => steps.slice(0, path.length).every((step, at) => step === '*' || step === String(path[at])));
  if (along.some(({ steps, isPartial }) => !isPartial && steps.length <= path.length)) return true;
  const managers = entries.flatMap((entry) => entry.managers);
  return along.length > 0 || (managers.length > 0 && isManagedBy(managers, deployed, path)) ? 'unknown' : false;
}
