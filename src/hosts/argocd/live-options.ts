import * as z from 'zod';

export const USUAL_NAMESPACE = 'argocd';

const name = z.string().min(1);

export const liveOptionsSchema = z.strictObject({
  kubeconfig: name.describe(
    "A read-only kubeconfig, relative to this file. Each context has the name of one of Argo CD's clusters, and the current one is where Argo CD runs.",
  ),
  namespace: name.default(USUAL_NAMESPACE).describe("Argo CD's own namespace."),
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
  warnings: z
    .enum(['resource', 'annotations'])
    .default('resource')
    .describe('Where they go: in a resource that Argo CD lists and skips, or on each object.'),
  except: z
    .array(name)
    .default([])
    .describe('Globs of the names or addresses of clusters that are not read. Their Applications use locks.'),
});

export type LiveOptions = z.infer<typeof liveOptionsSchema>;
