import type { Program } from './loader.ts';

const EXAMPLE = 'examples/operators.yaml';

/** What these runs compile at build time, no later run need compile. Any other function is compiled when it is called. */
export async function warmUp({ main }: Program, ...more: string[][]): Promise<void> {
  for (const args of [['--first-install'], ['--baseline', EXAMPLE], ...more]) {
    await main(['syncguard', ...args, EXAMPLE]);
    if (process.exitCode) throw new Error(`syncguard ${args.join(' ')} ${EXAMPLE} failed`);
    process.exitCode = undefined;
  }
}
