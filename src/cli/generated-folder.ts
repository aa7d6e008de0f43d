import { replaceFolder, requireOurs, staleFiles, type Files } from '../hosts/overlay/folder.ts';
import type { Result } from '../pipeline/run.ts';
import type { ReportOptions } from './options.ts';
import { EXIT, reportVerdict, tell } from './output.ts';

/** Writes the folder for a result that passed, or with `check` says whether it is current. */
export async function deliverFolder(
  result: Result,
  folder: string,
  files: Files,
  options: ReportOptions & { check?: boolean },
): Promise<void> {
  await requireOurs(folder);
  const stale = await staleFiles(folder, files);
  if (options.check && stale.length > 0) {
    process.exitCode = EXIT.refused;
    return tell(`${folder} is out of date (${stale.join(', ')}). Run the same command without --check, and commit it`);
  }
  if (stale.length > 0) await replaceFolder(folder, files);
  await reportVerdict(result, options);
  tell(stale.length > 0 ? `wrote ${folder}` : `${folder} is up to date`);
}
