import * as z from 'zod';
import { globs } from '../../globs.ts';
import { qualifiedName, type AppName } from './identity.ts';

export const chosenSchema = z
  .strictObject({
    applications: z
      .array(z.string().min(1))
      .describe("Globs of name or namespace/name. Outside Argo CD's namespace, only the second."),
    projects: z.array(z.string().min(1)).describe('Globs of AppProjects.'),
  })
  .partial();

/** `home` is Argo CD's own namespace, which "argocd app list" puts before a name too. */
export function isChosen(
  app: AppName,
  home: string,
  { applications = [], projects = [] }: z.infer<typeof chosenSchema> = {},
): boolean {
  const withNamespace = globs(applications.filter((each) => each.includes('/')));
  return (
    globs(applications)(qualifiedName(app)) ||
    withNamespace(qualifiedName({ ...app, namespace: app.namespace ?? home })) ||
    globs(projects)(app.project)
  );
}
