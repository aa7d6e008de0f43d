import { writeFile } from 'atomically';
import { CannotRun } from './errors.ts';
import { describeFileError } from './manifests/sources.ts';

/** A reader sees the old content or the new, never a part. */
export async function writeWhole(path: string, content: string): Promise<void> {
  try {
    await writeFile(path, content, { timeout: 1000 });
  } catch (error) {
    throw new CannotRun(`${path}: cannot write it: ${describeFileError(error)}`);
  }
}
