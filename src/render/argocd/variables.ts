// Argo CD's build variables.
import { CannotRun } from '../../errors.ts';

export type Variables = Readonly<Record<string, string | undefined>>;
export type Expand = (text: string) => string;

export function revisionVariables(revision: string): Variables {
  return {
    ARGOCD_APP_REVISION: revision,
    ARGOCD_APP_REVISION_SHORT: revision.slice(0, 7),
    ARGOCD_APP_REVISION_SHORT_8: revision.slice(0, 8),
  };
}

/** Where the commit is not known, each stays a placeholder. */
export const UNKNOWN_REVISION: Variables = Object.fromEntries(
  Object.keys(revisionVariables('')).map((name) => [name, `\${${name}}`]),
);

const GIVEN =
  /^ARGOCD_(ENV_.*|APP_(NAME|NAMESPACE|PROJECT_NAME|REVISION(_SHORT(_8)?)?|SOURCE_(REPO_URL|PATH|TARGET_REVISION)))$/;

/** Only those that come from the Application. The rest of the environment is the operator's. */
export function variablesIn(env: NodeJS.ProcessEnv): Variables {
  return Object.fromEntries(Object.entries(env).filter(([name]) => GIVEN.test(name)));
}

/** As Go's os.Expand, where `$1` is a variable and one that is not set is empty. */
export function expanderOf(variables: Variables): Expand {
  return (text) =>
    text.replace(/\$(?:\{([^}]*)\}|([*#$@!?\d-]|\w+)|\{)/g, (_, braced?: string, bare?: string) => {
      const name = braced ?? bare ?? '';
      return name === '$' ? '$' : ((Object.hasOwn(variables, name) ? variables[name] : undefined) ?? '');
    });
}

/** An image would otherwise lose its tag, and nothing would say so. */
export function requirePluginVariables(texts: readonly string[], variables: Variables): void {
  for (const text of texts)
    for (const [, name] of text.matchAll(/\$\$|\$\{?ARGOCD_ENV_(\w+)/g))
      if (name !== undefined && variables[`ARGOCD_ENV_${name}`] === undefined)
        throw new CannotRun(`its parameters use $ARGOCD_ENV_${name}, but plugin.env has no ${name}`);
}
