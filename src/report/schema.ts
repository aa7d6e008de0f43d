import * as z from 'zod';

const objectReference = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional().describe('Absent for a cluster-scoped kind.'),
  name: z.string(),
});

const path = z.array(z.union([z.string(), z.number()]));
const place = z.object({ file: z.string(), line: z.number().optional() });

const owner = z
  .object({
    tool: z.enum(['argocd', 'flux', 'helm', 'operator']),
    kind: z.string(),
    name: z.string(),
    namespace: z.string().optional(),
  })
  .optional()
  .describe('The Application, Kustomization, HelmRelease, Helm release or custom resource that the object is of.');

const live = z.object({
  impact: z.enum(['webhook', 'service', 'idle-service', 'budget', 'policy']),
  owner,
  pods: z.number().describe('The running pods that the selector acts on.'),
  wrongPods: z.number().optional().describe('Absent where nothing says whom it is meant for.'),
  workloads: z
    .array(objectReference.extend({ pods: z.number(), owner }))
    .describe('The first 20 that the wrong pods are of, or all its pods where that is not known.'),
});

const finding = z.object({
  rule: z.string(),
  severity: z.enum(['error', 'warning', 'fixed', 'note']),
  message: z.string(),
  remedy: z.string().optional(),
  patch: z.string().optional().describe('YAML to paste, which the remedy leads up to.'),
  application: z.string().optional().describe('Present where several applications are checked, and in a scan.'),
  cluster: z.string().optional().describe('Present with --recursive.'),
  object: objectReference.optional().describe('Absent for a finding about the whole run.'),
  path: path.optional().describe('Of the field in the object.'),
  input: place.optional().describe('Where syncguard read it.'),
  source: place
    .optional()
    .describe("The file it was rendered from, by kustomize's origin annotation or Helm's comment."),
  live: live.optional().describe('Present where a scan finds a selector that reaches the wrong pods.'),
});

const condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
});

const count = z.number();
const baseline = z
  .object({ source: z.enum(['file', 'lock', 'cluster', 'first-install']), name: z.string() })
  .nullable();

/** Fields, rule ids and reasons may be added within a version. */
export const reportSchema = z
  .object({
    reportVersion: z.literal(1),
    verdict: z.enum(['passed', 'refused']),
    baseline,
    summary: z.object({ objects: count, changed: count, error: count, warning: count, fixed: count, note: count }),
    findings: z.array(finding),
    clusters: z
      .array(z.object({ namespace: z.string(), name: z.string(), conditions: z.array(condition) }))
      .describe('Each Cluster API Cluster in the input.'),
    applications: z
      .array(
        z.object({
          name: z.string(),
          cluster: z.string().optional(),
          isChecked: z.boolean(),
          isUnchanged: z.boolean().optional().describe('It was not checked because the change cannot affect it.'),
          charts: z.array(z.string()).optional().describe('The name and version of each.'),
          baseline,
        }),
      )
      .optional()
      .describe('Present where there are several, and with --recursive.'),
    coverage: z
      .object({
        applications: count,
        seen: count,
        seenInPart: count,
        unchanged: count,
        notSeen: count,
        workloads: count,
      })
      .optional()
      .describe('Present with --recursive. Workloads are those of the applications that were seen.'),
    scan: z
      .object({
        cluster: z.string(),
        namespaces: z.array(z.string()).describe('Those that were judged, in whole or in part.'),
        selectors: count,
        workloads: count.describe('Those with running pods.'),
        pods: count,
        faulty: count.describe('The objects that reach the wrong pods.'),
        unwired: count.describe('The objects that select no pods, or name a port that their pods lack.'),
        notRead: z.array(
          z.object({
            kind: z.string(),
            namespace: z
              .string()
              .optional()
              .describe("Absent for all of them or, with unlisted, all but the context's."),
            cause: z.enum(['forbidden', 'unlisted', 'failed']),
          }),
        ),
      })
      .optional()
      .describe('Present in a scan.'),
  })
  .meta({ title: 'syncguard report' });

export type Report = z.infer<typeof reportSchema>;
export type ReportedFinding = Report['findings'][number];
