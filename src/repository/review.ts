// Checks one cluster of a repository: all of it, or what a change can affect.
import { notRendered } from '../apps/review.ts';
import { judgeTogether, type Subject } from '../apps/together.ts';
import { CannotRun, outOfSight, resultOrFailure, successes } from '../errors.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { applyConfig, type Result } from '../pipeline/findings.ts';
import type { Checked, Unchecked } from '../report/verdict.ts';
import type { Settings } from '../rules/context.ts';
import { some } from '../rules/phrases.ts';
import type { Finding, Severity } from '../rules/rule.ts';
import { SOURCE_GROUP } from './flux/sources.ts';
import type { Member } from './member.ts';
import { chartsOf, type Places } from './places.ts';
import { filesOf, type Plan } from './plan.ts';
import { mayMeet } from './reach.ts';
import { withPostRenderer } from './remedies.ts';
import { departed, isChanged, subjectOf, type Comparison, type Entrant } from './subjects.ts';
import type { Found } from './walk.ts';
import { declarationsIn, declares } from './written.ts';

export interface ClusterReview extends Comparison {
  /** Absent for an application that stands alone. */
  cluster?: string;
  entrants: readonly Entrant[];
  removed: readonly Member[];
  /** Those that are rendered even if the change cannot affect them. */
  isWanted: (entrant: Entrant) => boolean;
  isKept: (old: Finding) => boolean;
  settings: Settings;
  places: Places;
}

interface ClusterOutcome {
  results: Checked[];
  unchecked: Unchecked[];
  unchanged: { name: string; cluster?: string }[];
}

const isApplication = ({ found }: Member): boolean => !found.planned?.isGenerator;

/** Renders the applications that have changed, and then those that they may meet. */
async function prepare(review: ClusterReview): Promise<Map<Entrant, Subject | CannotRun>> {
  const applications = review.entrants.filter(
    ({ now }) => isApplication(now) && !(now.found.plan instanceof CannotRun),
  );
  const render = (some: readonly Entrant[]): Promise<(readonly [Entrant, Subject | CannotRun])[]> =>
    Promise.all(some.map(async (each) => [each, await resultOrFailure(() => subjectOf(each, review))] as const));
  const first = new Map(await render(applications.filter((each) => isChanged(each) || review.isWanted(each))));
  const subjects = successes([...first.values()]);
  const earlier = subjects.flatMap((each) => each.earlier ?? []);
  const isNear = mayMeet(
    earlier,
    subjects.flatMap(({ request }) => request.objects),
    review.settings,
  );
  const near = await render(applications.filter((each) => !first.has(each) && isNear(each.now.found.plan as Plan)));
  return new Map([...first, ...near]);
}

/** The repository deployed a source that it needs, and no longer does. */
function hasLostSource({ now, before }: Entrant): boolean {
  const sources = before?.found.uses.filter(({ apiVersion }) => groupOf(apiVersion) === SOURCE_GROUP) ?? [];
  return sources.some(({ id }) => now.found.lacks.some((each) => each.id === id));
}

/** Of one that was not rendered, what its own files declare. `undefined` if they declare nothing. */
function hiddenBy({ planned, claims, objects }: Found): string | undefined {
  const files = objects?.length
    ? []
    : (planned ? filesOf(planned) : claims).filter((file) => file.name && declares(file));
  if (files.length === 0) return undefined;
  const named = files.flatMap(declarationsIn);
  return `The applications that it declares were not seen either${named.length > 0 ? `: ${some(named, nameOf)}` : ''}.`;
}

/** An error if this revision is what breaks it, and a note if it has nothing to do with that. */
async function severityOf(error: CannotRun, entrant: Entrant, { revision }: ClusterReview): Promise<Severity> {
  if (revision === undefined) return 'warning';
  // The change may be to one of those that it hides.
  if (!isChanged(entrant)) return hiddenBy(entrant.now.found) === undefined ? 'note' : 'warning';
  if (!entrant.now.found.planned && hasLostSource(entrant)) return 'error';
  const earlier = entrant.unseenBefore ?? (await resultOrFailure(() => entrant.before?.request()));
  return error.isOutOfSight || (earlier instanceof CannotRun && !earlier.isOutOfSight) ? 'warning' : 'error';
}

async function uncheckedOf(entrant: Entrant, error: CannotRun, review: ClusterReview): Promise<Unchecked> {
  const [{ cluster, places, settings }, { found }] = [review, entrant.now];
  const told = notRendered(error, 'checked', await severityOf(error, entrant, review));
  const message = [told.message.replace(/\.$/, ''), hiddenBy(found) ?? []].flat().join('. ');
  const findings = applyConfig([{ ...told, message }], settings);
  const findSource = places.finderFor(found, isChanged(entrant) ? { twin: entrant.before?.found } : undefined);
  return { name: found.name, cluster, error, findings, findSource };
}

function checkedOf(entrant: Entrant, result: Result, { cluster, places, revision }: ClusterReview): Checked {
  const { found } = entrant.now;
  const { planned, declaration } = found;
  const deployed = (object: KubeObject): KubeObject | undefined => result.baseline?.deployed(object);
  return {
    ...(declaration?.type === DECLARATIONS.helmRelease ? withPostRenderer(result, declaration) : result),
    cluster,
    charts: chartsOf(planned),
    hasGaps: Boolean(planned?.gaps?.length) || (revision !== undefined && result.request.deployed?.isStandIn),
    findSource: places.finderFor(found, isChanged(entrant) ? { twin: entrant.before?.found, deployed } : undefined),
  };
}

/** Of an application that was not judged: why it could not have been, if that is known. */
function obstacleTo({ found: { plan } }: Member): CannotRun | undefined {
  if (plan instanceof CannotRun) return plan;
  return plan.gaps?.length ? outOfSight(`not in full, since ${plan.gaps.join(', and ')}`) : undefined;
}

export async function reviewCluster(review: ClusterReview): Promise<ClusterOutcome> {
  const { cluster, entrants, revision, settings } = review;
  const removed = review.removed.filter(isApplication);
  const [prepared, gone] = await Promise.all([
    prepare(review),
    Promise.all(removed.map((each) => resultOrFailure(() => departed(each, review)))),
  ]);
  const subjects = successes(entrants.flatMap((each) => prepared.get(each) ?? []));
  const results = judgeTogether([...subjects, ...successes(gone)], review.isKept);
  const resultOf = new Map(subjects.map((subject, index) => [subject, results[index]]));

  const outcome: ClusterOutcome = { results: [], unchecked: [], unchanged: [] };
  for (const entrant of entrants) {
    const subject = prepared.get(entrant) ?? obstacleTo(entrant.now);
    const result = subject instanceof CannotRun ? subject : subject && resultOf.get(subject);
    if (result instanceof CannotRun) outcome.unchecked.push(await uncheckedOf(entrant, result, review));
    else if (result) outcome.results.push(checkedOf(entrant, result, review));
    else if (isApplication(entrant.now)) outcome.unchanged.push({ name: entrant.now.found.name, cluster });
  }
  // The objects of one that is gone may be among those that look new.
  const hasNew = outcome.results.some(({ request, baseline }) =>
    request.objects.some((each) => !baseline?.deployed(each)),
  );
  for (const [index, error] of gone.entries()) {
    if (!(error instanceof CannotRun) || !hasNew) continue;
    const told = notRendered(error, `rendered at ${revision}, to see whether its objects have moved`, 'note');
    outcome.unchecked.push({
      name: removed[index]?.found.name ?? '',
      cluster,
      error,
      findings: applyConfig([told], settings),
    });
  }
  return outcome;
}
