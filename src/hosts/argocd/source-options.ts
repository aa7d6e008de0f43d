import * as z from 'zod';

/** What the operator says of rendering. */
export const sourceOptionsSchema = z.strictObject({
  kustomizeFlags: z.array(z.string()).default([]).describe('Added to "kustomize build".'),
  timeoutSeconds: z
    .number()
    .positive()
    .default(45)
    .describe(
      "For all downloads and runs of kustomize and Helm together. Keep it under Argo CD's repo-server time-out, 60 s by default.",
    ),
  chartRepositories: z
    .array(
      z.strictObject({
        url: z.string().min(1).describe('Charts at this address, or below it. A registry starts with oci://.'),
        projects: z.array(z.string()).optional().describe('Globs of the AppProjects that may use it. Default: all.'),
        plainHttp: z.boolean().optional().describe('The registry has no TLS.'),
      }),
    )
    .optional()
    .describe('Where charts may be downloaded from. Default: anywhere.'),
});

export type SourceOptions = z.infer<typeof sourceOptionsSchema>;
