import { CannotRun } from '../errors.ts';

const TRANSIENT_STATUSES = [408, 409, 410, 429];

/** The API server answered, and not with a result. */
export class ApiError extends CannotRun {
  constructor(
    readonly status: number,
    message: string,
    /** The server's own words, or ours where it gave none. */
    readonly said: string,
  ) {
    super(message, { retryable: status >= 500 || TRANSIENT_STATUSES.includes(status) });
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}
