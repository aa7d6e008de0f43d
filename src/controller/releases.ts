// The HelmReleases of a build. Each is judged against the cluster, and one that cannot be keeps the edits that it has.
import { isDeepStrictEqual } from 'node:util';
import type { Chart } from '../charts/dependencies.ts';
import { remarksOnRivals } from '../charts/rivals.ts';
import { CannotRun, describeError, outOfSight, resultOrFailure, successes } from '../errors.ts';
import { inRelease, patchesFor, POST_RENDERERS, withPatches } from '../hosts/flux/post-renderer.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import { leavesOf, valueAt, withValue, type Value } from '../manifests/value.ts';
import { judge, withFindings, type Result } from '../pipeline/findings.ts';
import { Tree, TreeFile } from '../render/tree.ts';
import type { Patch } from '../render/wrapper.ts';
import { isCiphertext } from '../repository/flux/data.ts';
import { remoteClusterOf } from '../repository/flux/kustomization.ts';
import { planRelease, releaseSettings, releaseSpecOf } from '../repository/flux/release.ts';
import { finderIn, type Plan } from '../repository/plan.ts';
import { mayBeRandom, withRandomsOf } from '../repository/random.ts';
import { hiderOf } from '../repository/secrets.ts';
import { finish } from '../repository/workshop.ts';
import { IGNORE, POST_RENDERED } from '../rules/annotations.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { Charts } from './charts.ts';
import { conditionOf, isApplying } from './flux-objects.ts';
import { hasNewWorkload, HOST } from './progress.ts';
import { Inputs, isUnchanged } from './release-inputs.ts';
import type { Run } from './run.ts';

const REVISION = /(?<=[\s({|])(?:\$\w*)?(?:\.\w+)*?\.Release\.Revision\b/g;

interface Release {
  object: KubeObject;
  deployed?: KubeObject;
  /** syncguard's patches on the deployed one. */
  earlier: readonly Patch[];
  inputs: Inputs;
}

interface Rendered {
  plan: Plan;
  objects: readonly KubeObject[];
}

interface Judged {
  /** Absent where nothing is known of its chart's objects. */
  result?: Result;
  patches: readonly Patch[];
  findings: readonly Finding[];
}

interface Releases {
  /** The Kustomization's, with the findings on its releases and their edits. */
  result: Result;
  /** Of each chart's objects. */
  charts: readonly Result[];
  /** Helm is creating its workloads, and other edits now might change their selectors. */
  underWay?: KubeObject;
}

function releaseOf(object: KubeObject, own: Result, run: Run): Release {
  const deployed = run.lookup(object.type, object.namespace, object.name);
  const last = (valueAt(deployed?.body, POST_RENDERERS) as Value[] | undefined)?.at(-1);
  const earlier = deployed?.annotations.get(POST_RENDERED) === 'true' && valueAt(last, ['kustomize', 'patches']);
  return {
    object,
    deployed,
    earlier: (earlier || []) as unknown as Patch[],
    inputs: new Inputs(own.objects, run.tenant),
  };
}

const willUpgrade = ({ object, deployed, earlier, inputs }: Release): boolean =>
  inputs.haveChanged || !isUnchanged(withPatches(object, earlier), deployed);

/** "helm template" always renders revision 1, and charts name Jobs after it. */
function atRevision(chart: Chart, release: Release): Chart {
  const deployed = Number(valueAt(release.deployed?.body, ['status', 'history', 0, 'version']) ?? 0);
  const revision = String(deployed + Number(willUpgrade(release)) || 1);
  const changed = [...chart.files.files]
    .filter(([path, { bytes }]) => /(^|\/)templates\//.test(path) && bytes.includes('.Release.Revision'))
    .map(([path, { bytes }]) => [path, TreeFile.of(bytes.toString().replace(REVISION, revision))] as const);
  return changed.length === 0 ? chart : { ...chart, files: chart.files.with(new Tree(changed)) };
}

async function render(release: Release, run: Run): Promise<Rendered> {
  const { object, inputs } = release;
  if (remoteClusterOf(object)) throw outOfSight('it deploys to another cluster');
  if (object.encrypted || leavesOf(object.body.spec).some(([, text]) => isCiphertext(text)))
    throw outOfSight('it has encrypted values that are not deployed yet');
  const spec = releaseSpecOf(object);
  const data = await Promise.all(spec.valuesFrom.map(({ kind, name }) => inputs.data(kind, object.namespace, name)));
  const { unknown, ...planned } = planRelease(
    object,
    spec,
    atRevision(await new Charts(run, inputs).of(object, spec), release),
    {
      find: finderIn(data),
      secrets: run.secrets,
      chartFlags: await run.look.chartFlags(),
      place: 'the cluster',
    },
  );
  const plan: Plan = { ...planned, host: { ...HOST, appliedBy: 'helm', mayMissHooks: true, openVariables: unknown } };
  run.secrets.push(...(plan.secrets ?? []));
  if (plan.gaps?.[0] !== undefined) throw outOfSight(plan.gaps[0]);
  return { plan, objects: finish(await Promise.all(plan.specs.map((each) => run.renders.render(each))), plan) };
}

async function judgeChart(
  { plan, objects }: Rendered,
  others: readonly KubeObject[],
  own: Result,
  run: Run,
): Promise<Result> {
  const settings = releaseSettings(own.settings, plan);
  const { snapshot, neighbors = [] } = await run.tenant.baseline(objects, settings, plan.host);
  const request = { name: own.request.name, objects, settings, host: plan.host, deployed: snapshot };
  const result = withFindings(
    judge({ ...request, neighbors: [...neighbors, ...others] }),
    remarksOnRivals(plan.charts),
  );
  if (!result.gate.some(({ breaches }) => breaches.length > 0) || !mayBeRandom(plan)) return result;
  const again = finish(await Promise.all(plan.specs.map((each) => run.renders.render(each, 'again'))), plan);
  const deployed = { ...snapshot, objects: withRandomsOf([objects, again], [snapshot.objects, snapshot.objects]) };
  return withFindings(judge({ ...result.request, deployed }), remarksOnRivals(plan.charts));
}

/** Helm is at work on it, or is about to be, with a chart that it has not tried yet. */
function isMoving({ deployed, inputs: { chartRevision } }: Release): boolean {
  if (!deployed || valueAt(deployed.body, ['spec', 'suspend']) === true) return false;
  const isBehind =
    chartRevision !== undefined && chartRevision !== valueAt(deployed.body, ['status', 'lastAttemptedRevision']);
  return isApplying(deployed) || (isBehind && conditionOf(deployed, 'Ready')?.status === 'True');
}

/** What only this sync can bring about would hold it back for ever. But old edits on a new chart may do harm. */
function holdsBack(release: Release, error: CannotRun): boolean {
  if (!release.deployed) return error.retryable;
  return willUpgrade(release) && (!error.isOutOfSight || release.earlier.length > 0);
}

function unjudged(release: Release, error: CannotRun): Judged {
  const { object, earlier } = release;
  const kept = earlier.length > 0 ? ' It keeps the edits that it has.' : '';
  const message = `Its chart's objects were not checked: ${describeError(error)}.${kept}`;
  const told = holdsBack(release, error)
    ? finding('not-compared', 'error', { object }, message, `Mend that, or annotate it with ${IGNORE}: not-compared.`)
    : finding('not-rendered', 'warning', { object }, message);
  return { patches: earlier, findings: [told] };
}

async function judged(release: Release, result: Result, run: Run): Promise<Judged> {
  const { object, earlier } = release;
  const findings = result.findings.map((each) => inRelease(each, object, hiderOf(run.secrets)));
  if (!result.refused)
    return { result, findings, patches: await patchesFor(object, result, { earlier, run: run.renders.build }) };
  if (willUpgrade(release)) return { result, findings, patches: earlier };
  // Helm will do nothing with it, so a refusal would only hold back the rest.
  const errors = findings.filter(({ severity }) => severity === 'error');
  const message = `This revision leaves it as it is, but a change to it would be refused: ${errors[0]?.message}`;
  return {
    result,
    patches: earlier,
    findings: [finding('not-compared', 'warning', { object }, message, errors[0]?.remedy)],
  };
}

function edited({ object }: Release, patches: readonly Patch[]): KubeObject {
  if (patches.length === 0) return object;
  const body = withValue(withPatches(object, patches).body, ['metadata', 'annotations', POST_RENDERED], 'true');
  return toObject(body as Value, object.origin, object.namespace);
}

export async function withReleases(own: Result, run: Run): Promise<Releases> {
  const releases = own.objects
    .filter(({ type }) => type === DECLARATIONS.helmRelease)
    .map((each) => releaseOf(each, own, run));
  const renders: (Rendered | CannotRun)[] = [];
  for (const release of releases) renders.push(await resultOrFailure(() => render(release, run)));
  const outcomes: (Release & Judged)[] = [];
  for (const [index, release] of releases.entries()) {
    const rendered = renders[index] as Rendered | CannotRun;
    const others = [...own.objects, ...successes(renders).flatMap((each) => (each === rendered ? [] : each.objects))];
    const outcome =
      rendered instanceof CannotRun
        ? rendered
        : await resultOrFailure(async () => judged(release, await judgeChart(rendered, others, own, run), run));
    outcomes.push({ ...release, ...(outcome instanceof CannotRun ? unjudged(release, outcome) : outcome) });
  }
  const byObject = new Map(outcomes.map((each) => [each.object, edited(each, each.patches)]));
  const objects = own.objects.map((each) => byObject.get(each) ?? each);
  return {
    result: withFindings(
      { ...own, objects },
      outcomes.flatMap(({ findings }) => findings),
    ),
    charts: outcomes.flatMap(({ result }) => result ?? []),
    underWay: outcomes.find(
      (each) =>
        isMoving(each) && each.result && hasNewWorkload(each.result) && !isDeepStrictEqual(each.patches, each.earlier),
    )?.object,
  };
}
