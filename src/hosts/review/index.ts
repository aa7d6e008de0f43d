import type { Settings } from '../../config/settings.ts';
import { readInput, type Input } from '../../pipeline/input.ts';
import { runPipeline, withFindings, type Request, type Result } from '../../pipeline/run.ts';
import { collisionsAcross } from './across.ts';
import { readApplications, readLocks } from './applications.ts';
import { readRevision } from './revision.ts';
import { sourceFinder } from './source-files.ts';

export interface Review {
  /** Files, folders, or `-` for stdin. */
  paths: readonly string[];
  /** For kustomize. */
  flags: readonly string[];
  revision?: string;
  settings: Settings;
  /** Adds the neighbours, and the baseline if one was named. */
  complete: (input: Input) => Promise<Request>;
}

/** The pipeline on one or more applications at once, as if they went to one cluster. */
export async function review({ paths, flags, revision, settings, complete }: Review): Promise<Result> {
  const applications = await readApplications(paths, flags);
  const request = await complete(
    readInput(
      applications.flatMap(({ sources }) => sources),
      settings.namespace,
    ),
  );
  const locks = request.deployed ? undefined : await readLocks(applications, settings.namespace);
  const deployed =
    request.deployed ?? (revision === undefined ? locks : await readRevision(revision, paths, flags, settings, locks));
  const result = runPipeline({
    ...request,
    deployed,
    findSource: await sourceFinder(applications, flags, settings.namespace),
  });
  return applications.length > 1 ? withFindings(result, collisionsAcross(applications, result)) : result;
}
