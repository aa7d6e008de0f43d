import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, readlinkSync } from 'node:fs';

export interface Process {
  parent: number;
  args: string[];
  /** These two only on Linux, and only of the same user's processes. */
  cwd?: string;
  env?: NodeJS.ProcessEnv;
}

const namesPostRenderer = (args: readonly string[]): boolean => args.some((arg) => /^--post-renderer(=|$)/.test(arg));
const entriesIn = (path: string): string[] => readFileSync(path, 'utf8').replace(/\0$/, '').split('\0');

export function readFromProc(pid: number): Process | undefined {
  try {
    const parent = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
    const args = entriesIn(`/proc/${pid}/cmdline`).slice(1);
    if (!namesPostRenderer(args) || !existsSync(`/proc/${pid}/cwd`)) return { parent, args };
    const variables = entriesIn(`/proc/${pid}/environ`).map((entry) => entry.split(/=(.*)/s) as [string, string]);
    return { parent, args, cwd: readlinkSync(`/proc/${pid}/cwd`), env: Object.fromEntries(variables) };
  } catch {
    return undefined;
  }
}

/** For macOS. An argument that holds a blank comes out as several. */
export function readFromPs(pid: number): Process | undefined {
  const { status, stdout } = spawnSync('ps', ['-ww', '-o', 'ppid=', '-o', 'args=', '-p', String(pid)], {
    encoding: 'utf8',
  });
  if (status !== 0) return undefined;
  const [parent, , ...args] = stdout.trim().split(/\s+/);
  return { parent: Number(parent), args };
}

/** The Helm that runs syncguard, also through a script. `undefined` on Windows, and where Helm is a library. */
export function findHelmProcess(): Process | undefined {
  if (process.platform === 'win32') return undefined;
  const read = existsSync('/proc/self/status') ? readFromProc : readFromPs;
  for (let each = read(process.ppid); each; each = each.parent > 0 ? read(each.parent) : undefined)
    if (namesPostRenderer(each.args)) return each;
  return undefined;
}
