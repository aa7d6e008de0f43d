import { load } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import { withServerCheck } from '../apps/server-check.ts';
import type { Files } from '../files.ts';
import { replaceFolder, requireOurs, staleFiles } from '../hosts/overlay/folder.ts';
import { plainOverlay, specToWrap } from '../hosts/overlay/plain.ts';
import { judge, type Result } from '../pipeline/findings.ts';
import type { PipelineOptions, ReportOptions } from './options.ts';
import { EXIT, reportResult, tell, type ExitStatus } from './output.ts';
import { applicationOf } from './setup.ts';

interface OverlayOptions extends PipelineOptions {
  output: string;
  check?: boolean;
  buildFlag?: string[];
}

/** Writes the folder for a result that passed, or with `check` says whether it is current. */
export async function deliverFolder(
  result: Result,
  folder: string,
  files: Files,
  options: ReportOptions & { check?: boolean },
): Promise<ExitStatus> {
  await requireOurs(folder);
  const stale = await staleFiles(folder, files);
  if (options.check && stale.length > 0) {
    tell(`${folder} is out of date (${stale.join(', ')}). Run the same command without --check, and commit it`);
    return EXIT.refused;
  }
  if (stale.length > 0) await replaceFolder(folder, files);
  const status = await reportResult(result, options);
  tell(stale.length > 0 ? `wrote ${folder}` : `${folder} is up to date`);
  return status;
}

export async function overlay(folder: string, options: OverlayOptions): Promise<ExitStatus> {
  const wrapping = { folder, output: options.output, flags: options.buildFlag ?? [] };
  const application = await applicationOf(options, HOSTS.overlay);
  const { request } = await load({ ...application, spec: specToWrap(wrapping) });
  const result = await withServerCheck(judge(request), application.askServer);
  if (result.refused) return reportResult(result, options);
  return deliverFolder(result, options.output, await plainOverlay(wrapping, result), options);
}
