// The HelmReleases of a Flux build: each is judged as an application of its own, and its edits become a post-renderer.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readBaselineFile, type BaselineReader } from '../../apps/baselines.ts';
import { notFollowed, notRendered } from '../../apps/review.ts';
import { withServerCheck, type ServerCheck } from '../../apps/server-check.ts';
import type { Snapshot } from '../../baseline/baseline.ts';
import { remarksOnRivals } from '../../charts/rivals.ts';
import { CannotRun, outOfSight, resultOrFailure, successes } from '../../errors.ts';
import { DECLARATIONS } from '../../kubernetes/declarations.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { withStaleness } from '../../lock/entries.ts';
import { judge, withFindings, type Result } from '../../pipeline/findings.ts';
import { remoteClusterOf } from '../../repository/flux/kustomization.ts';
import { helmRelease, releaseLockOf, releaseSettings } from '../../repository/flux/release.ts';
import { finderIn, type Plan } from '../../repository/plan.ts';
import { mayBeRandom, withRandomsOf } from '../../repository/random.ts';
import type { Repository } from '../../repository/repository.ts';
import { hiderOf } from '../../repository/secrets.ts';
import { POST_RENDER } from '../../rules/annotations.ts';
import { finding, withTodo, type Finding } from '../../rules/rule.ts';
import { shellWord } from '../../shell.ts';
import { inRelease, patchesFor, withPatches } from './post-renderer.ts';

interface Releases {
  /** Of the Kustomization's own objects. */
  own: Result;
  kustomization: KubeObject;
  repository: Repository;
  baseline?: BaselineReader;
  askServer?: ServerCheck;
}

interface Rendered {
  release: KubeObject;
  plan: Plan;
  objects: readonly KubeObject[];
}

/** Such a release may have edits, which a run that cannot see it would take away. */
const isGuarded = ({ annotations }: KubeObject): boolean => annotations.get(POST_RENDER) === 'true';
const consentTo = (release: KubeObject): string => `Annotate ${nameOf(release)} with ${POST_RENDER}: "true"`;

/** `around` is where its sources and values are looked for. */
async function render(
  release: KubeObject,
  around: readonly KubeObject[],
  { repository, kustomization }: Releases,
): Promise<Rendered> {
  if (remoteClusterOf(release)) throw outOfSight('it deploys to another cluster');
  const plan = await helmRelease.plan(release, {
    repository,
    ancestors: [kustomization],
    secrets: [],
    variables: [],
    find: finderIn(around),
    all: (type) => around.filter((each) => each.type === type),
    claim: () => {},
  });
  if (plan.gaps?.[0] !== undefined) throw outOfSight(plan.gaps[0]);
  return { release, plan, objects: await repository.workshop.objectsOf(plan) };
}

const lockOf = (release: KubeObject, beside: string): string => join(dirname(beside), releaseLockOf(release));

const unknown = (name: string): Snapshot => ({ source: 'lock', name, objects: [], isPartial: true });

/** Earlier output holds the HelmRelease and not its objects, so that is rendered too. */
async function deployedOf(
  rendered: Rendered,
  releases: Releases,
): Promise<{ snapshot?: Snapshot; neighbors?: KubeObject[] }> {
  const { release, plan, objects } = rendered;
  const { own, baseline, repository } = releases;
  const { deployed, settings } = own.request;
  if (!deployed || !baseline) return {};
  if (deployed.isAbridged) {
    const path = lockOf(release, deployed.name);
    return existsSync(path) ? { snapshot: await readBaselineFile(path, plan.namespace) } : {};
  }
  const read = await baseline(objects, { ...settings, namespace: plan.namespace });
  const ids = new Set(objects.map(({ id }) => id));
  const was =
    deployed.isLive || read.snapshot.objects.some(({ id }) => ids.has(id))
      ? undefined
      : own.baseline?.deployed(release);
  if (!was) return read;
  const earlier = await render(was, deployed.objects, releases);
  const [again, earlierAgain] = await Promise.all(
    [rendered, earlier].map(async (each) =>
      mayBeRandom(plan) ? repository.workshop.objectsAfresh(each.plan) : each.objects,
    ),
  );
  return {
    snapshot: { ...deployed, objects: withRandomsOf([objects, again ?? []], [earlier.objects, earlierAgain ?? []]) },
  };
}

function uncompared({ release }: Rendered, { own }: Releases): Finding[] {
  const lock = own.request.deployed?.name;
  const severity = isGuarded(release) ? 'error' : 'warning';
  if (lock === undefined)
    return isGuarded(release)
      ? [
          finding(
            'no-baseline',
            severity,
            { object: release },
            'Nothing says what it has deployed.',
            own.host.baselineAdvice,
          ),
        ]
      : [];
  const command = `syncguard lock --app ${shellWord(`${release.namespace}/${nameOf(release)}`)} --live --lock ${shellWord(lockOf(release, lock))}`;
  const message = "Its chart's objects have no lock, so they were not compared.";
  return [withTodo(finding('not-compared', severity, { object: release }, message), { lead: 'Run:', command })];
}

async function judgeRelease(
  rendered: Rendered,
  others: readonly Rendered[],
  releases: Releases,
): Promise<{ result: Result; more: Finding[] }> {
  const { release, plan, objects } = rendered;
  const { own } = releases;
  const { snapshot, neighbors = [] } = await deployedOf(rendered, releases);
  // A lock was made on purpose, and with no neighbour in sight.
  const isLocked = snapshot?.isAbridged === true;
  const hasConsent = isLocked || isGuarded(release);
  const beside = [...own.objects, ...others.flatMap((each) => each.objects)];
  const judged = judge({
    name: nameOf(release),
    objects,
    settings: releaseSettings(own.settings, plan),
    host: {
      appliedBy: 'helm',
      mayMissHooks: true,
      consentAdvice: hasConsent ? undefined : `${consentTo(release)} to allow that.`,
    },
    deployed: snapshot ?? unknown('any lock'),
    neighbors: isLocked ? [] : [...neighbors, ...beside],
  });
  const result = await withServerCheck(withFindings(judged, remarksOnRivals(plan.charts)), releases.askServer, {
    objects: beside,
  });
  return snapshot ? { result: withStaleness(result), more: [] } : { result, more: uncompared(rendered, releases) };
}

/** The result with the findings on its HelmReleases' objects, and their edits in its own. */
export async function withReleases(releases: Releases): Promise<Result> {
  const { own } = releases;
  const all = own.objects.filter(({ type }) => type === DECLARATIONS.helmRelease);
  const outcomes = await Promise.all(
    all.map((release) => resultOrFailure(() => render(release, own.objects, releases))),
  );
  const rendered = successes(outcomes);
  const hide = hiderOf(rendered.flatMap(({ plan }) => plan.secrets ?? []));
  const findings = notFollowed(own.objects.filter((each) => !all.includes(each)));
  const edited = new Map<KubeObject, KubeObject>();
  for (const [index, release] of all.entries()) {
    const outcome = outcomes[index] as Rendered | CannotRun;
    const judged =
      outcome instanceof CannotRun
        ? outcome
        : await resultOrFailure(() =>
            judgeRelease(
              outcome,
              rendered.filter((each) => each !== outcome),
              releases,
            ),
          );
    if (judged instanceof CannotRun) {
      // A dry run that broke off is no pass.
      const isNeeded = isGuarded(release) || (releases.askServer !== undefined && judged !== outcome);
      findings.push({ ...notRendered(judged, 'checked', isNeeded ? 'error' : 'warning'), object: release });
      continue;
    }
    const { result, more } = judged;
    findings.push(...more, ...result.findings.map((each) => inRelease(each, release, hide)));
    const patched = result.refused ? release : withPatches(release, await patchesFor(release, result));
    edited.set(release, patched);
    if (patched === release || isGuarded(release)) continue;
    const message =
      'It has a post-renderer from syncguard, which a later run would drop if it could not render or compare the chart.';
    findings.push(
      finding(
        'not-compared',
        'warning',
        { object: release },
        message,
        `${consentTo(release)}, so that such a run is refused.`,
      ),
    );
  }
  return withFindings({ ...own, objects: own.objects.map((each) => edited.get(each) ?? each) }, findings);
}
