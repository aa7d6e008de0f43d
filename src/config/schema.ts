import * as z from 'zod';
import { parseSpan } from '../cluster-api/addresses.ts';
import { classPolicy } from '../cluster-api/policy-schema.ts';
import { CHANGE_EFFECTS } from '../kubernetes/kind-facts.ts';
import { ROLES, SCOPES, SYNTAXES } from '../kubernetes/selectors/locations.ts';
import { RULE_IDS } from '../rules/catalogue.ts';

const group = z.string().default('').describe('The API group. Empty for the core group.');
const kind = z.string().min(1);
const path = z
  .string()
  .regex(/^[\w-]+(\[\])?(\.[\w-]+(\[\])?)*$/, 'expected a dotted path, with [] for each item of a list');

const selectorLocation = z.strictObject({
  group,
  kind,
  path,
  role: z
    .enum(ROLES)
    .exclude(['controller'])
    .default('other')
    .describe('What the selector is for, which decides when it is narrowed.'),
  syntax: z.enum(SYNTAXES).default('labelSelector'),
  target: z.enum(['pods', 'services']).default('pods'),
  scope: z.enum(SCOPES).default('own'),
  empty: z.enum(['all', 'none']).default('all').describe('What an empty selector selects.'),
  readOnly: z.boolean().default(false).describe('Report the selector, but never edit it.'),
});

const templateLocation = z
  .strictObject({
    group,
    kind,
    path: path.describe('Of the map that holds the labels and annotations, such as spec.podMetadata.'),
    requires: path
      .optional()
      .describe('The start of the path that must be in the manifest. Default: all but its last key.'),
    makes: z.enum(['pods', 'machines']).default('pods'),
    effect: z.enum(CHANGE_EFFECTS).default('restarts pods').describe('What a change to them does.'),
  })
  .refine((row) => /^(?!metadata\b)[^.]+\./.test(row.path), {
    path: ['path'],
    error: 'expected a path below the top level and outside metadata, such as spec.podMetadata',
  })
  .refine(
    ({ path, requires }) =>
      !requires || (`${path}.`.startsWith(`${requires}.`) && !path.includes('[]', requires.length)),
    {
      path: ['requires'],
      error: 'expected the start of the path, with all its lists',
    },
  );

const immutableField = z.strictObject({
  group,
  kind,
  path: z.string().regex(/^[\w-]+(\.[\w-]+)*$/, 'expected a dotted path'),
  default: z.union([z.string(), z.number(), z.boolean()]).optional().describe('Its value when it is absent.'),
  omitted: z
    .enum(['filled', 'kept'])
    .optional()
    .describe('Leaving it out changes nothing: where the server set it (filled), or always (kept).'),
  settable: z.boolean().optional().describe('It may be set once, if it is absent.'),
  secret: z.boolean().optional().describe('Its values are never shown or locked.'),
});

const nodeRange = z
  .string()
  .refine((text) => parseSpan(text, 'any') !== undefined, 'expected a CIDR, a first-last range or an address');
const label = z.string().regex(/^[^=\s]+=\S*$/, 'expected key=value');

const texts = z.record(z.string(), z.string());
const repository = z
  .strictObject({
    urls: z
      .array(z.string().min(1))
      .describe("Addresses that stand for this repository, beside the checkout's remotes."),
    branches: z.array(z.string().min(1)).describe('More branches that the work tree stands for.'),
    clusters: z
      .array(
        z.strictObject({
          name: z.string().min(1),
          server: z.string(),
          labels: texts.optional(),
          annotations: texts.optional(),
        }),
      )
      .describe("Argo CD's clusters, where their Secrets are not in the repository."),
    kustomizePlugins: z
      .array(z.string().min(1))
      .describe('Argo CD plugins that only run kustomize, with or without Helm.'),
    kubeVersion: z.string().describe('The version of Kubernetes that charts are rendered for.'),
    apiVersions: z.array(z.string()).describe('More APIs that charts may take to be there.'),
  })
  .partial();

export const configSchema = z
  .strictObject({
    $schema: z.string(),
    mode: z
      .enum(['enforce', 'audit'])
      .describe('With audit, syncguard reports, makes no new edit and refuses nothing. Deployed edits stay.'),
    propagate: z
      .array(z.string().min(1))
      .describe('Label and annotation keys to carry down to templates. * matches / too.'),
    nodeCidrs: z.array(nodeRange).describe("The machines' network, where the manifests cannot know it."),
    clusterClasses: z
      .array(classPolicy)
      .describe('Who may use a ClusterClass from another namespace. Once this is set, anyone else is refused.'),
    keepSelectors: z.boolean().describe('As --keep-selectors.'),
    all: z.boolean().describe('As --all.'),
    rules: z
      .partialRecord(z.enum(RULE_IDS), z.enum(['error', 'warning', 'note', 'off']))
      .describe('The severity of each rule. An error refuses the sync.'),
    scaffoldLabels: z.array(label).describe('More labels, as key=value, that many unrelated workloads carry.'),
    selectorLocations: z.array(selectorLocation).describe('More places where selectors live.'),
    templateLocations: z.array(templateLocation).describe('More places to which listed keys travel.'),
    istioRootNamespace: z.string().min(1).describe("Where Istio's mesh-wide policies are. Default istio-system."),
    immutableFields: z.array(immutableField).describe('More fields that cannot change once deployed.'),
    repository: repository.describe('For check --recursive.'),
  })
  .partial()
  .meta({ title: 'syncguard.yaml' });

export type Config = z.infer<typeof configSchema>;
export type RepositoryConfig = z.infer<typeof repository>;
