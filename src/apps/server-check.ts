import type { KubeObject } from '../kubernetes/objects.ts';
import type { Result } from '../pipeline/findings.ts';

/** What is synced beside the applications, and is not asked about. */
interface Beside {
  objects?: readonly KubeObject[];
  /** Some application could not be rendered, and may hold anything. */
  isPartial?: boolean;
}

/** Adds what the API server says of applications that are synced together. */
export type ServerCheck = <Each extends Result>(results: readonly Each[], beside?: Beside) => Promise<Each[]>;

/** As it is, unless the server is to be asked. */
export async function withServerCheck(result: Result, check?: ServerCheck, beside?: Beside): Promise<Result> {
  return (await check?.([result], beside))?.[0] ?? result;
}
