import { words } from './collections.ts';

/**
 * What `git rev-parse --local-env-vars` lists, less GIT_CONFIG_COUNT and GIT_CONFIG_PARAMETERS. Those two carry
 * credentials for remote bases, and Git keeps them too when it enters another repository.
 */
const REPOSITORY_VARIABLES = new Set(
  words(`
    GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_PREFIX GIT_INTERNAL_SUPER_PREFIX GIT_CONFIG
    GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_GRAFT_FILE GIT_SHALLOW_FILE
    GIT_NO_REPLACE_OBJECTS GIT_REPLACE_REF_BASE`),
);

/** For any child that may run Git. In a hook, its `git init` and `fetch` would otherwise write to the user's repository. */
export function outsideRepository(env = process.env): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.has(name)));
}
