import { CannotRun } from '../errors.ts';
import { outsideRepository } from '../git-environment.ts';
import { launchHere, type Command } from '../render/launch.ts';

/** Under a hook's GIT_DIR, Git would take any folder that it starts in for the top of the work tree. */
export async function git(
  args: readonly string[],
  problem: string,
  { cwd = '.', env, input }: Partial<Pick<Command, 'cwd' | 'env' | 'input'>> = {},
): Promise<string> {
  const { stdout, stderr, failure } = await launchHere({
    ...{ program: 'git', args, cwd, input },
    env: { ...outsideRepository(), GIT_OPTIONAL_LOCKS: '0', ...env },
  });
  if (!failure) return stdout.toString().replace(/\r?\n$/, '');
  if (failure.code === 'ENOENT') throw new CannotRun('git is not on PATH');
  throw new CannotRun([problem, stderr.toString().split(/\r?\n/)[0]].filter(Boolean).join(': '));
}

export function commitOf(revision: string, cwd?: string): Promise<string> {
  return git(
    ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`],
    `${revision} is no revision here. A shallow clone may need to fetch it`,
    { cwd },
  );
}
