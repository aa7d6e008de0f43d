import * as z from 'zod';
import type { Config } from '../../config/schema.ts';
import { toConfig, validate } from '../../config/validate.ts';
import { readDocuments, type Document, type ParsedSource } from '../../manifests/documents.ts';
import { Field } from '../../manifests/field.ts';
import { printManifests } from '../../manifests/print.ts';
import { child, formatPath, itemsAt, type Mapping, type Value } from '../../manifests/value.ts';
import type { Result } from '../../pipeline/findings.ts';
import type { Finding } from '../../rules/rule.ts';

/** What the command line says elsewhere. Every other key is as in syncguard.yaml. */
const optionsSchema = z.object({
  namespace: z.string().min(1).optional(),
  baseline: z.string().min(1).optional(),
  firstInstall: z.boolean().optional(),
  neighbors: z.array(z.string()).optional(),
});

interface FunctionConfig {
  options: z.infer<typeof optionsSchema>;
  config: Config;
}

/** A ConfigMap holds only strings, so each is read as YAML. */
function fromConfigMap(data: Field): Mapping {
  const parse = (key: string, text: string): Value | undefined =>
    key === 'namespace' || key === 'baseline'
      ? text
      : readDocuments({ name: `functionConfig.data.${key}`, text })[0]?.value;
  return Object.fromEntries([...data.stringMap()].map(([key, text]) => [key, parse(key, text)]));
}

/** From `spec`, from a ConfigMap's `data`, or from the keys beside `metadata`. */
export function readFunctionConfig(document: Document): FunctionConfig {
  const field = new Field(document.value, [], { document, path: [] }, 'ResourceList').key('functionConfig');
  const isConfigMap = field.key('kind').string() === 'ConfigMap';
  const holder = isConfigMap ? field.key('data') : field.key('spec').present ? field.key('spec') : field;
  const entries = Object.entries(isConfigMap ? fromConfigMap(holder) : (holder.mapping() ?? {})).filter(
    ([key]) => holder !== field || !['apiVersion', 'kind', 'metadata'].includes(key),
  );
  const origin = { document, path: holder.path };
  return {
    options: validate(optionsSchema, Object.fromEntries(entries), origin),
    config: toConfig(Object.fromEntries(entries.filter(([key]) => !(key in optionsSchema.shape))), origin),
  };
}

function toKrmResult({ rule, severity, object, path, message, remedy }: Finding): Mapping {
  const marker = (name: string): string | undefined =>
    object?.annotations.get(`internal.config.kubernetes.io/${name}`) ??
    object?.annotations.get(`config.kubernetes.io/${name}`);
  const namespace = child(object?.body.metadata, 'namespace') || undefined;
  return {
    message: [message, remedy].filter(Boolean).join(' '),
    severity: severity === 'warning' ? severity : 'info',
    ...(object && {
      resourceRef: {
        apiVersion: object.apiVersion,
        kind: object.kind,
        name: object.name,
        ...(namespace && { namespace }),
      },
    }),
    ...(path?.length && { field: { path: formatPath(path) } }),
    ...(marker('path') && { file: { path: marker('path'), index: Number(marker('index')) || 0 } }),
    tags: { rule },
  };
}

/** The ResourceList of a run that passed, with its findings as `results`. */
export function printResourceList(
  document: Document,
  sources: readonly ParsedSource[],
  { findings, objects }: Result,
): string {
  const body = [...itemsAt(document.value, ['results']), ...findings.map(toKrmResult)];
  return printManifests(
    sources,
    findings.length > 0 ? [...objects, { origin: { document, path: ['results'] }, body }] : objects,
  );
}
