import * as z from 'zod';
import type { Config } from '../config/schema.ts';
import { toConfig, validate } from '../config/validate.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { readDocuments, type Document } from '../manifests/documents.ts';
import { editDocument } from '../manifests/edit.ts';
import { Field } from '../manifests/field.ts';
import { child, formatPath, withValue, type Mapping, type Value } from '../manifests/value.ts';
import { printDocuments } from '../pipeline/apply.ts';
import type { Result } from '../pipeline/run.ts';
import type { Finding } from '../rules/rule.ts';

export const KRM_BASELINE_ADVICE =
  "Set baseline (a lock or earlier output) or firstInstall: true in the function's config.";

/** What the command line says elsewhere. Every other key is as in syncguard.yaml. */
const optionsSchema = z.object({
  namespace: z.string().min(1).optional(),
  baseline: z.string().min(1).optional(),
  firstInstall: z.boolean().optional(),
  neighbors: z.array(z.string()).optional(),
});

export interface FunctionConfig {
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

/** kustomize drops these from its output, so they are no part of the application. */
export function isLocalConfig({ annotations }: KubeObject): boolean {
  return (annotations.get('config.kubernetes.io/local-config') ?? 'false') !== 'false';
}

function toKrmResult({ rule, severity, object, path, message, remedy }: Finding): Mapping {
  const marker = (name: string): string | undefined =>
    object?.annotations.get(`internal.config.kubernetes.io/${name}`) ??
    object?.annotations.get(`config.kubernetes.io/${name}`);
  const namespace = child(object?.body.metadata, 'namespace');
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
export function printResourceList(document: Document, { findings, edited, request }: Result): string {
  const planned = edited.get(document)?.value ?? document.value;
  const earlier = child(planned, 'results');
  const results = [...(Array.isArray(earlier) ? earlier : []), ...findings.map(toKrmResult)];
  if (findings.length === 0) return printDocuments(request.input, edited);
  const value = withValue(planned, ['results'], results) as Value;
  const withResults = new Map([[document, { value, text: editDocument(document, value) }]]);
  return printDocuments(request.input, withResults);
}
