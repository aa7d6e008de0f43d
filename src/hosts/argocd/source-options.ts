import * as z from 'zod';

/** What the operator says of rendering. */
export const sourceOptionsSchema = z.strictObject({
  kustomizeFlags: z.array(z.string()).default([]).describe('Added to "kustomize build".'),
  timeoutSeconds: z
    .number()
    .positive()
    .default(45)
    .describe("For kustomize. Keep it under Argo CD's repo-server time-out, 60 s by default."),
});

export type SourceOptions = z.infer<typeof sourceOptionsSchema>;
