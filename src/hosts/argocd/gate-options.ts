import * as z from 'zod';
import { chosenSchema } from './chosen.ts';

export const CONTAINER = 'gate';
/** Argo CD looks at a running sync at least every few minutes, and its older versions do not hold a hook until then. */
const MIN_TTL_SECONDS = 600;
const HOOK_KEY = /^argocd\.argoproj\.io\/(hook|sync-wave)/;

const texts = z.record(z.string(), z.string().nullable());
const metadata = z.strictObject({ labels: texts, annotations: texts }).partial();
const fixed = (why: string): z.ZodOptional<z.ZodNever> => z.never(`this cannot be set: ${why}`).optional();

const container = z.looseObject({
  name: z.literal(CONTAINER, `expected "${CONTAINER}", the Job's one container`),
  image: fixed('use liveGate.image'),
  command: fixed('the Job must run the gate'),
  args: fixed('the Job must run the gate'),
});

const podSpec = z.looseObject({
  containers: z.array(container).length(1).optional(),
  serviceAccountName: fixed('use liveGate.serviceAccount'),
  restartPolicy: fixed('a refusal must fail the Job'),
});

const jobPatch = z
  .strictObject({
    metadata: metadata
      .refine(({ annotations = {} }) => !Object.keys(annotations).some((key) => HOOK_KEY.test(key)), {
        path: ['annotations'],
        message: 'the hook and sync-wave annotations cannot be set: the gate must run before the sync',
      })
      .describe('Goes on every object of the gate.'),
    spec: z
      .strictObject({
        activeDeadlineSeconds: z.int().positive(),
        ttlSecondsAfterFinished: z
          .int()
          .min(
            MIN_TTL_SECONDS,
            `expected ${MIN_TTL_SECONDS} or more, so that Argo CD reads the result before the Job goes`,
          )
          .nullable(),
        podFailurePolicy: z.null().describe('null leaves it out, for Kubernetes before 1.26.'),
        template: z.strictObject({ metadata, spec: podSpec }).partial(),
      })
      .partial(),
  })
  .partial();

export const gateOptionsSchema = z.strictObject({
  image: z.string().min(1).describe('The syncguard image, which every destination must be able to pull.'),
  except: chosenSchema.optional().describe('Applications and projects that get no gate.'),
  imagePullSecrets: z.array(z.string()).default([]),
  serviceAccount: z
    .string()
    .optional()
    .describe("An account that exists in the Job's namespace, to use instead of emitted RBAC."),
  reasonOnJob: z
    .boolean()
    .default(true)
    .describe("Let the gate patch its own Job's status, so that the Application shows why it failed."),
  clusterScoped: z
    .array(z.string().regex(/^[A-Z]\w*(\.[a-z\d-]+)+$/, 'expected Kind.group'))
    .default([])
    .describe('Configured kinds that have no namespace, as Kind.group. The gate lists them through a ClusterRole.'),
  job: jobPatch
    .default({})
    .describe('A patch for the Job. Maps merge, null removes, and lists of named items merge by name.'),
});

export type GateOptions = z.infer<typeof gateOptionsSchema>;
