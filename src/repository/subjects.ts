// What each application is compared with.
import { withBaseline } from '../apps/application.ts';
import type { BaselineReader } from '../apps/baselines.ts';
import { notRendered } from '../apps/review.ts';
import { deployedFrom } from '../apps/revision.ts';
import type { Subject } from '../apps/together.ts';
import type { Snapshot } from '../baseline/baseline.ts';
import { remarksOnRivals } from '../charts/rivals.ts';
import { CannotRun, resultOrFailure, reworded } from '../errors.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Request } from '../pipeline/analyse.ts';
import { finding, type Finding, type Severity } from '../rules/rule.ts';
import type { Member } from './member.ts';
import type { Plan } from './plan.ts';
import { pluginFindings } from './plugin.ts';
import { mayBeRandom, withRandomsOf } from './random.ts';
import type { Workshop } from './workshop.ts';

/** An application now, and at the revision that it is compared with. */
export interface Entrant {
  now: Member;
  before?: Member;
  /** What declares it failed at that revision, so that it may have been there all the same. */
  unseenBefore?: CannotRun;
}

export interface Comparison {
  revision?: string;
  /** In place of a revision or the applications' locks. */
  baseline?: BaselineReader;
  neighbors?: readonly KubeObject[];
  workshop: Workshop;
}

export const isChanged = ({ now, before }: Entrant): boolean => now.key !== before?.key;
const placed = (snapshot: Snapshot): Snapshot => ({ ...snapshot, hasRealNamespaces: true, showsNeighbors: true });

function remarksOn({ gaps = [], remarks = [], charts = [] }: Plan, severity: Severity): Finding[] {
  return [
    ...gaps.map((gap) => finding('not-rendered', severity, {}, `It was checked only in part: ${gap}.`)),
    ...remarks,
    ...remarksOnRivals(charts, severity),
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

export async function subjectOf(entrant: Entrant, comparison: Comparison): Promise<Subject> {
  const { now, before, unseenBefore } = entrant;
  const { revision, baseline, neighbors = [], workshop } = comparison;
  // Both revisions are rendered at once.
  const [written] = await Promise.all([now.request(), resultOrFailure(() => before?.request())]);
  const request = { ...written, neighbors };
  const doubts = [
    ...remarksOn(now.found.planned as Plan, isChanged(entrant) ? 'warning' : 'note'),
    ...(isChanged(entrant) && !baseline ? pluginFindings(now, before, written, revision !== undefined) : []),
  ];
  const itself = placed({ source: 'file', name: 'itself', objects: request.objects, isStandIn: true });
  if (baseline) return { request: await withBaseline(request, baseline), doubts };
  const lock = now.lock();
  if (revision === undefined)
    return { request: { ...request, deployed: lock ?? itself }, doubts: [...doubts, ...now.lockRemarks] };
  const compared = await resultOrFailure(async () => {
    if (unseenBefore) throw unseenBefore;
    const earlier = await earlierObjects(entrant, request, workshop);
    return {
      earlier,
      deployed: placed(deployedFrom({ ...request, objects: earlier }, revision, before?.lock(), lock)),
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

/** What an application that is gone deployed may have moved to another. */
export async function departed(member: Member, { revision = '' }: Comparison): Promise<Subject> {
  const request = await member.request();
  return {
    request: { ...request, objects: [], deployed: placed(deployedFrom(request, revision)) },
    doubts: [],
    earlier: request.objects,
  };
}
