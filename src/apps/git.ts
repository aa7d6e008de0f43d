import { execa, type Options } from 'execa';
import { CannotRun } from '../errors.ts';
import { outsideRepository } from '../git-environment.ts';

/** Under a hook's GIT_DIR, Git would take any folder that it starts in for the top of the work tree. */
export async function git(
  args: readonly string[],
  problem: string,
  { cwd, env, input = '' }: Pick<Options, 'cwd' | 'env'> & { input?: string } = {},
): Promise<string> {
  const { failed, stdout, stderr, code } = await execa('git', args, {
    cwd,
    input,
    env: { ...outsideRepository(), GIT_OPTIONAL_LOCKS: '0', ...env },
    extendEnv: false,
    reject: false,
  });
  if (failed)
    throw new CannotRun(
      code === 'ENOENT' ? 'git is not on PATH' : [problem, stderr.split('\n')[0]].filter(Boolean).join(': '),
    );
  return stdout;
}

export function commitOf(revision: string, cwd?: string): Promise<string> {
  return git(
    ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`],
    `${revision} is no revision here. A shallow clone may need to fetch it`,
    { cwd },
  );
}
