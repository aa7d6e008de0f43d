import { CannotRun } from '../errors.ts';

/** `undefined` where a field has an unexpected shape. A custom resource may hold anything, and must not stop a run. */
export function ifLegible<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof CannotRun) return undefined;
    throw error;
  }
}
