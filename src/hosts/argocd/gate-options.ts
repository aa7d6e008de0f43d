import * as z from 'zod';

export const gateOptionsSchema = z.strictObject({
  image: z.string().min(1).describe('The syncguard image, which every destination must be able to pull.'),
  imagePullSecrets: z.array(z.string()).default([]),
  serviceAccount: z
    .string()
    .optional()
    .describe("An account that exists in the Job's namespace, to use instead of emitted RBAC."),
});

export type GateOptions = z.infer<typeof gateOptionsSchema>;
