// Checks one cluster of a repository: all of it, or what a change can affect.
import type { BaselineReader } from '../apps/baselines.ts';
import { notRendered } from '../apps/review.ts';
import { deployedFrom } from '../apps/revision.ts';
import { judgeTogether, type Subject } from '../apps/together.ts';
import type { Snapshot } from '../baseline/baseline.ts';
import { CannotRun, outOfSight, resultOrFailure, reworded } from '../errors.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Request } from '../pipeline/analyse.ts';
import { applyConfig, type Result } from '../pipeline/findings.ts';
import type { Checked, Unchecked } from '../report/verdict.ts';
import type { Settings } from '../rules/context.ts';
import { finding, type Finding, type Severity } from '../rules/rule.ts';
import type { Member } from './member.ts';
import { chartsOf, type Places } from './places.ts';
import type { Plan } from './plan.ts';
import { mayBeRandom, withRandomsOf } from './random.ts';
import { mayMeet } from './reach.ts';
import { withPostRenderer } from './remedies.ts';
import type { Workshop } from './workshop.ts';

/** An application now, and at the revision that it is compared with. */
export interface Entrant {
  now: Member;
  before?: Member;
  /** What declares it failed at that revision, so that it may have been there all the same. */
  unseenBefore?: CannotRun;
}

export interface ClusterReview {
  /** Absent for an application that stands alone. */
  cluster?: string;
  entrants: readonly Entrant[];
  removed: readonly Member[];
  revision?: string;
  /** In place of a revision or the applications' locks. */
  baseline?: BaselineReader;
  neighbors?: readonly KubeObject[];
  /** Those that are rendered even if the change cannot affect them. */
  isWanted: (entrant: Entrant) => boolean;
  isKept: (old: Finding) => boolean;
  settings: Settings;
  places: Places;
  workshop: Workshop;
}

export interface ClusterOutcome {
  results: Checked[];
  unchecked: Unchecked[];
  unchanged: { name: string; cluster?: string }[];
}

const isChanged = ({ now, before }: Entrant): boolean => now.key !== before?.key;
const placed = (snapshot: Snapshot): Snapshot => ({ ...snapshot, hasRealNamespaces: true, showsNeighbors: true });

function remarksOn({ gaps = [], remarks = [], charts = [] }: Plan, severity: Severity): Finding[] {
  return [
    ...gaps.map((gap) => finding('not-rendered', severity, {}, `It was checked only in part: ${gap}.`)),
    ...remarks,
    ...charts.flatMap(({ ranges }) =>
      ranges.map(({ name, range, version }) =>
        finding(
          'not-compared',
          'note',
          {},
          `Its chart ${name} is asked for as ${range}, which is ${version} here. Any other version that fits is not checked.`,
        ),
      ),
    ),
  ];
}

async function earlierObjects(
  { now, before }: Entrant,
  request: Request,
  workshop: Workshop,
): Promise<readonly KubeObject[]> {
  const objects = (await before?.request())?.objects ?? [];
  const [plan, earlier] = [now.found.planned as Plan, before?.found.planned];
  if (
    !earlier ||
    objects === request.objects ||
    ![plan, earlier].some((each) => each.charts?.length && mayBeRandom(each))
  )
    return objects;
  const [again, earlierAgain] = await Promise.all([workshop.objectsAfresh(plan), workshop.objectsAfresh(earlier)]);
  return withRandomsOf([request.objects, again], [objects, earlierAgain]);
}

async function subjectOf(entrant: Entrant, review: ClusterReview): Promise<Subject> {
  const { now, before, unseenBefore } = entrant;
  const { revision, baseline, neighbors = [], workshop } = review;
  // Both revisions are rendered at once.
  const [written] = await Promise.all([now.request(), resultOrFailure(() => before?.request())]);
  const request = { ...written, neighbors };
  const doubts = remarksOn(now.found.planned as Plan, isChanged(entrant) ? 'warning' : 'note');
  const itself = placed({ source: 'file', name: 'itself', objects: request.objects, isStandIn: true });
  if (baseline) {
    const read = await baseline(request.objects, request.settings);
    return {
      request: { ...request, deployed: read.snapshot, neighbors: [...(read.neighbors ?? []), ...neighbors] },
      doubts,
    };
  }
  if (revision === undefined) return { request: { ...request, deployed: now.lock() ?? itself }, doubts };
  const compared = await resultOrFailure(async () => {
    if (unseenBefore) throw unseenBefore;
    const earlier = await earlierObjects(entrant, request, workshop);
    return {
      earlier,
      deployed: placed(deployedFrom({ ...request, objects: earlier }, revision, before?.lock(), now.lock())),
    };
  });
  if (!(compared instanceof CannotRun))
    return { request: { ...request, deployed: compared.deployed }, doubts, earlier: compared.earlier };
  const cause = reworded(compared, (message) => `at ${revision}: ${message}`);
  return {
    request: { ...request, deployed: itself },
    doubts: [notRendered(cause, 'compared with what is deployed', 'warning'), ...doubts],
  };
}

/** An error if this revision is what breaks it, and a note if it has nothing to do with that. */
async function severityOf(error: CannotRun, entrant: Entrant, { revision }: ClusterReview): Promise<Severity> {
  if (revision === undefined) return 'warning';
  if (!isChanged(entrant)) return 'note';
  const earlier = entrant.unseenBefore ?? (await resultOrFailure(() => entrant.before?.request()));
  return error.isOutOfSight || (earlier instanceof CannotRun && !earlier.isOutOfSight) ? 'warning' : 'error';
}

/** What an application that is gone deployed may have moved to another. */
async function departed(member: Member, { revision = '' }: ClusterReview): Promise<Subject> {
  const request = await member.request();
  return {
    request: { ...request, objects: [], deployed: placed(deployedFrom(request, revision)) },
    doubts: [],
    earlier: request.objects,
  };
}

export async function reviewCluster(review: ClusterReview): Promise<ClusterOutcome> {
  const { cluster, entrants, places, settings } = review;
  const outcome: ClusterOutcome = { results: [], unchecked: [], unchanged: [] };
  const prepared = new Map<Entrant, Subject | CannotRun>();
  const prepare = async (some: readonly Entrant[]): Promise<void> => {
    const subjects = await Promise.all(some.map((each) => resultOrFailure(() => subjectOf(each, review))));
    some.forEach((each, index) => prepared.set(each, subjects[index] as Subject | CannotRun));
  };
  const succeeded = <Item>(items: Iterable<Item | CannotRun>): Item[] =>
    [...items].filter((each): each is Item => !(each instanceof CannotRun));

  const applications = entrants.filter(({ now }) => !now.found.planned?.isGenerator);
  const removed = review.removed.filter(({ found }) => !found.planned?.isGenerator);
  const [gone] = await Promise.all([
    Promise.all(removed.map((each) => resultOrFailure(() => departed(each, review)))),
    prepare(
      applications.filter(
        (each) => isChanged(each) || review.isWanted(each) || each.now.found.plan instanceof CannotRun,
      ),
    ),
  ]);
  const first = succeeded(prepared.values());
  const isNear = mayMeet(
    first.flatMap(({ earlier = [] }) => earlier),
    first.flatMap(({ request }) => request.objects),
    settings,
  );
  await prepare(applications.filter((each) => !prepared.has(each) && isNear(each.now.found.planned as Plan)));

  const ready = applications.flatMap((entrant) =>
    succeeded([prepared.get(entrant) ?? []].flat()).map((subject) => ({ entrant, subject })),
  );
  const results = judgeTogether([...ready.map(({ subject }) => subject), ...succeeded(gone)], review.isKept);
  const judged = new Map(ready.map(({ entrant }, index) => [entrant, results[index] as Result | CannotRun]));

  const fail = async (entrant: Entrant, error: CannotRun): Promise<void> => {
    const { found } = entrant.now;
    const findings = applyConfig([notRendered(error, 'checked', await severityOf(error, entrant, review))], settings);
    const findSource = places.finderFor(found, isChanged(entrant) ? { twin: entrant.before?.found } : undefined);
    outcome.unchecked.push({ name: found.name, cluster, error, findings, findSource });
  };
  for (const entrant of entrants) {
    const { found } = entrant.now;
    const { name, plan, planned, declaration } = found;
    const result =
      judged.get(entrant) ??
      (prepared.get(entrant) as CannotRun | undefined) ??
      (plan instanceof CannotRun ? plan : undefined);
    if (result instanceof CannotRun) await fail(entrant, result);
    else if (!result && planned?.gaps?.length)
      await fail(entrant, outOfSight(`not in full, since ${planned.gaps.join(', and ')}`));
    else if (!result && !planned?.isGenerator) outcome.unchanged.push({ name, cluster });
    else if (result) {
      const deployed = (object: KubeObject): KubeObject | undefined => result.baseline?.deployed(object);
      outcome.results.push({
        ...(declaration?.type === DECLARATIONS.helmRelease ? withPostRenderer(result, declaration) : result),
        cluster,
        charts: chartsOf(planned),
        hasGaps:
          Boolean(planned?.gaps?.length) || (review.revision !== undefined && result.request.deployed?.isStandIn),
        findSource: places.finderFor(found, isChanged(entrant) ? { twin: entrant.before?.found, deployed } : undefined),
      });
    }
  }
  // Its objects may be among those that look new.
  const hasNew = outcome.results.some(({ request, baseline }) =>
    request.objects.some((object) => !baseline?.deployed(object)),
  );
  gone.forEach((error, index) => {
    if (!(error instanceof CannotRun) || !hasNew) return;
    const findings = applyConfig(
      [notRendered(error, `rendered at ${review.revision}, to see whether its objects have moved`, 'note')],
      settings,
    );
    outcome.unchecked.push({ name: removed[index]?.found.name ?? '', cluster, error, findings });
  });
  return outcome;
}
