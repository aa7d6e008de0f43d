import { getSystemErrorMap } from 'node:util';

/** A reason that syncguard cannot run. Its message is shown as it is, with exit status 2. */
export class CannotRun extends Error {
  /** Whether the same run may succeed later, with nothing changed by the user. */
  readonly retryable: boolean;
  /** Nothing is known to be wrong: what is needed cannot be had or evaluated from here. */
  readonly isOutOfSight: boolean;

  constructor(message: string, { retryable = false, isOutOfSight = false } = {}) {
    super(message);
    this.retryable = retryable;
    this.isOutOfSight = isOutOfSight;
  }
}

export function outOfSight(message: string): CannotRun {
  return new CannotRun(message, { isOutOfSight: true });
}

/** Gives the failure in place of the result. A bug is still thrown. */
export async function resultOrFailure<Result>(work: () => Result | Promise<Result>): Promise<Result | CannotRun> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof CannotRun) return error;
    throw error;
  }
}

export function successes<Result>(outcomes: readonly (Result | CannotRun)[]): Result[] {
  return outcomes.filter((each): each is Result => !(each instanceof CannotRun));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The same failure in other words. A bug stays as it is. */
export function reworded(error: unknown, reword: (message: string) => string): unknown {
  return error instanceof CannotRun ? new CannotRun(reword(error.message), error) : error;
}

export function describeError(error: unknown): string {
  if (!(error instanceof CannotRun)) return `internal error: ${messageOf(error)}. This is a bug in syncguard`;
  return error.retryable ? `${error.message} (a retry may help)` : error.message;
}

/** For what is only a convenience: where it cannot be had, there is none. A bug is still thrown. */
export function orNothing(error: unknown): [] {
  if (error instanceof CannotRun) return [];
  throw error;
}

export function describeFileError(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

/** `undefined` where a text or a field cannot be read. A custom resource may hold anything, and must not stop a run. */
export function ifLegible<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof CannotRun) return undefined;
    throw error;
  }
}
