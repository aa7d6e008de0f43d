/** A reason that syncguard cannot run. Its message is shown as it is, with exit status 2. */
export class CannotRun extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
