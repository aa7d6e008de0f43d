import { CannotRun, successes } from '../errors.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Request } from '../pipeline/analyse.ts';
import { judge, withFindings, type Result } from '../pipeline/findings.ts';
import type { Finding } from '../rules/rule.ts';
import { neighborhoodOf, withMovedObjects } from './across.ts';

/** One of a cluster's applications, ready to be judged. */
export interface Subject {
  request: Request;
  /** What was found on the way here. */
  doubts: readonly Finding[];
  /** Its objects before the change under review, if there is one. */
  earlier?: readonly KubeObject[];
}

/** As `resultOrFailure`, for the pipeline, which is synchronous. */
function orFailure(work: () => Result): Result | CannotRun {
  try {
    return work();
  } catch (error) {
    if (error instanceof CannotRun) return error;
    throw error;
  }
}

function judgeAll(requests: readonly Request[]): (Result | CannotRun)[] {
  const withMoves = withMovedObjects(requests);
  const alone = requests.map((request, index) =>
    orFailure(() => {
      const own = judge(request);
      return own.refused || withMoves[index] === request ? own : judge(withMoves[index] as Request);
    }),
  );
  const judgeAgain = neighborhoodOf(successes(alone));
  return alone.map((each) => (each instanceof CannotRun ? each : orFailure(() => judgeAgain(each))));
}

const keyOf = ({ rule, severity, object, path, message }: Finding, { request }: Result): string =>
  [rule, severity, object?.id ?? request.name, path, message].join();

/**
 * Judges each application alone, and then beside the others. What the same gives for the earlier objects is left out,
 * unless `isKept`.
 */
export function judgeTogether(subjects: readonly Subject[], isKept: (old: Finding) => boolean): (Result | CannotRun)[] {
  const results = judgeAll(subjects.map(({ request }) => request));
  const hasFindings = successes(results).some(({ findings }) => findings.length > 0);
  const before = subjects.flatMap(({ request, earlier }) =>
    earlier && hasFindings ? { ...request, objects: earlier } : [],
  );
  const old = new Set(successes(judgeAll(before)).flatMap((each) => each.findings.map((one) => keyOf(one, each))));
  return results.map((result, index) => {
    if (result instanceof CannotRun) return result;
    const findings = result.findings.filter((each) => isKept(each) || !old.has(keyOf(each, result)));
    return withFindings({ ...result, findings }, subjects[index]?.doubts ?? []);
  });
}
