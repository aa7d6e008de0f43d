import * as z from 'zod';

const name = z.string().min(1);

export const liveOptionsSchema = z.strictObject({
  kubeconfig: name.describe(
    "A read-only kubeconfig, relative to this file. Each context has the name of one of Argo CD's clusters, and the current one is where Argo CD runs.",
  ),
  namespace: name.default('argocd').describe("Argo CD's own namespace."),
  clusters: z
    .array(
      z.strictObject({
        name: name.describe('Its name in Argo CD.'),
        context: name.optional().describe('Its context, if that has another name.'),
        server: name.optional().describe('Its address in Argo CD, if the context has another.'),
        project: name.optional().describe('The project that it is scoped to.'),
      }),
    )
    .default([])
    .describe('What the kubeconfig does not say of a cluster.'),
  except: z
    .array(name)
    .default([])
    .describe('Globs of the names or addresses of clusters that are not read. Their Applications use locks.'),
});

export type LiveOptions = z.infer<typeof liveOptionsSchema>;
