import type { Baseline } from '../baseline/baseline.ts';
import { flatMap, groupBy } from '../collections.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { IDENTITY_KEYS, listLabels, withLabels, type Labels } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { matches, requirementsBeyond } from '../kubernetes/selectors/query.ts';
import { runTimeMatch } from '../kubernetes/selectors/run-time.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { isHook } from '../kubernetes/sync-markers.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { parsePath, startsWith, valueAt } from '../manifests/value.ts';
import { declaredTargets } from '../rules/annotations.ts';
import type { Context } from '../rules/context.ts';
import type { Edit } from '../rules/rule.ts';
import { isScaffold, setOf } from '../rules/selectors/collisions.ts';
import { isForOneStage, possibleVariants } from '../rules/selectors/variants.ts';
import { auditHarm } from './audit.ts';
import { deployedValueAt } from './counterparts.ts';
import { downtimeOf, isDeployedValue, restartsAnyway } from './downtime.ts';
import { deployedRunTimeMatch, deployedSelectors, gapOf } from './gaps.ts';
import { isUnknown, type Harm } from './harm.ts';
import { reasonToWait } from './waiting.ts';

/** One rewrite's edits, and the objects before and after them. */
interface Change {
  edits: readonly Edit[];
  before: Inventory;
  after: Inventory;
  /** The user asked for it, so pods may come under other selectors by it. */
  isRequested?: boolean;
}

type Known = Context & { baseline: Baseline };

function restartHarm(object: KubeObject, edits: readonly Edit[], after: Inventory, context: Known): Harm[] {
  const { baseline, input } = context;
  const [workload, written] = [after, input].map((each) => workloadOf(each.get(object.id) ?? object));
  const deployed = workload && baseline.deployedWorkload(workload);
  if (!workload || !written || !deployed || workload.kind.immutableTemplate) return [];
  const template = parsePath(workload.kind.template);
  const restarts = edits.some(
    ({ path, value }) =>
      startsWith(path, template) && !isDeployedValue(value, valueAt(deployed.object.body, path), baseline.snapshot),
  );
  const downtime = restarts && !restartsAnyway(written, deployed) && downtimeOf(workload, after, baseline);
  return downtime ? [{ object, reason: 'downtime', downtime }] : [];
}

/** Whether the edit leaves a Service on workloads with no replicas, and takes it from pods that could stand in for them. */
function idles(was: Selector, selector: Selector, isNew: boolean, { before, after }: Change, context: Known): boolean {
  const [wide, next] = [before.reach(was), after.reach(selector)];
  if (!next[0] || wide.length <= next.length || !next.every((each) => after.isScaledToZero(each))) return false;
  if (declaredTargets(was.object) || isScaffold(was.query, context.settings)) return false;
  // Once narrowed, it is not handed back to the program that it was taken from, only to a successor.
  const owner = before.workloadRunBy(before.get(next[0].object.id) as KubeObject) as Workload;
  const variants = setOf(isForOneStage(was.object, owner) ? [] : possibleVariants(was.object, owner, wide));
  const mayTakeOver = (each: Workload): boolean => variants.has(each) || context.baseline.mayBeNew(each.object);
  return isNew || wide.some((each) => !each.kind.runsToCompletion && !before.isScaledToZero(each) && mayTakeOver(each));
}

function selectorHarm(was: Selector, selector: Selector, change: Change, context: Known): Harm[] {
  const [{ before, after }, { baseline }] = [change, context];
  const { object, location } = selector;
  const deployed = baseline.deployedSelector(selector);
  // A term in a pod spec moves with the pods that hold it.
  if (!deployed || location.role === 'placement') return [];
  const added = requirementsBeyond(selector.query, was.query, deployed.query);
  if (location.role === 'controller') return added.length > 0 ? [{ object, reason: 'immutable', selector }] : [];
  const { fixed = deployed.query } = deployedRunTimeMatch(deployed, baseline) ?? {};
  const kept = (runTimeMatch(selector, after)?.workloads ?? after.reach(selector)).filter((workload) => {
    const running = added.length > 0 && baseline.deployedWorkload(workload);
    return running && matches(fixed, running.labels);
  });
  const wait = reasonToWait(selector, kept, added, baseline);
  if (wait) return [{ object, reason: 'too-early', selector, wait }];
  if (location.role !== 'service') return [];
  const gap = gapOf(deployed, selector, after, baseline);
  const isEmptied = gap && gap.lasts !== 'scaled-to-zero' && !gapOf(deployed, was, before, baseline);
  return isEmptied || idles(was, selector, added.length > 0, change, context)
    ? [{ object, reason: 'no-endpoints', selector }]
    : [];
}

function labelHarms(was: Workload, workload: Workload, change: Change, { baseline }: Known): Harm[] {
  const { object } = workload;
  const running = baseline.deployedWorkload(workload)?.labels;
  // A later rewrite may yet put back an identity label that the running pods have.
  const given = running ? listLabels(running).filter(({ key }) => IDENTITY_KEYS.includes(key)) : [];
  const [earlier, labels] = [was, workload].map((each) =>
    withLabels(withLabels(new Map(), given), listLabels(each.labels)),
  ) as [Labels, Labels];
  /** The sync leaves it as it is deployed, because it is not in the input or is the same there. */
  const stays = ({ object: { id }, path }: Selector): boolean =>
    !change.after.get(id) ||
    change.after.selectorAt(id, path)?.query.key === baseline.inventory.selectorAt(id, path)?.query.key;
  return deployedSelectors(baseline)
    .flatMap((selectors) => selectors.affected(earlier, labels, object.namespace))
    .flatMap((selector): Harm[] => {
      const isSelected = matches(selector.query, labels);
      // An expression that is not worked out is affected only by a label that the running pods lack.
      const isAsDeployed =
        selector.opaque === undefined && isSelected === (running !== undefined && matches(selector.query, running));
      if (isAsDeployed || !stays(selector) || (isSelected && change.isRequested)) return [];
      return [{ object, reason: isSelected ? 'gains-pods' : 'loses-pods', selector }];
    });
}

/** The object if it is a hook, or a hook on whose pods alone one of its edited selectors would rest. */
function hookBehind(object: KubeObject, { before, after }: Change, { host }: Context): KubeObject | undefined {
  if (isHook(object, host)) return object;
  const reaches = after
    .selectorsIn(after.get(object.id) ?? object)
    .filter(({ path, query }) => before.selectorAt(object.id, path)?.query.key !== query.key)
    .map((selector) => after.reach(selector).map((workload) => workload.object));
  return reaches.find((each) => each.length > 0 && each.every((reached) => isHook(reached, host)))?.[0];
}

function harmsOn(object: KubeObject, edits: readonly Edit[], change: Change, context: Context): Harm[] {
  const { baseline, host } = context;
  if (isUnknown(object, context)) return [{ object, reason: 'unknown' }];
  const hook = host.mayMissHooks && hookBehind(object, change, context);
  if (hook) return [{ object, reason: 'hook', hook }];
  const edited = change.after.get(object.id);
  if (!baseline || !edited || object.generated) return [];
  const deployed = baseline.deployed(object);
  const isChange = ({ path, value }: Edit): boolean =>
    !isDeployedValue(value, deployed && deployedValueAt(object, path, deployed), baseline.snapshot);
  if (host.consentAdvice && deployed && edits.some(isChange))
    return [{ object, reason: 'no-consent', advice: host.consentAdvice }];
  const known = { ...context, baseline };
  const [was, workload] = [workloadOf(object), workloadOf(edited)];
  return [
    ...restartHarm(object, edits, change.after, known),
    ...(was && workload ? labelHarms(was, workload, change, known) : []),
    ...change.after.selectorsIn(edited).flatMap((selector) => {
      const written = change.before.selectorAt(object.id, selector.path);
      return written && written.query.key !== selector.query.key ? selectorHarm(written, selector, change, known) : [];
    }),
  ];
}

/**
 * Lays the objects over what is deployed, with the edits and without, and follows each deployed selector through the
 * apply and the rollouts. It gives what only the edits break.
 */
export function replay(change: Change, context: Context): Harm[] {
  const { baseline, host, settings } = context;
  const { objects, isPartial, unseen } = baseline?.snapshot ?? {};
  const isAllNew = objects ? objects.length === 0 && !isPartial && !unseen?.length : !host.baselineAdvice;
  const isAudit = settings.isAudit && !host.appliesInput;
  if (isAllNew && !host.mayMissHooks && !isAudit) return [];
  return flatMap(
    groupBy(change.edits, ({ object }) => object),
    ([object, edits]) => {
      const harms = harmsOn(object, edits, change, context);
      return isAudit && harms.length === 0 ? auditHarm(object, edits, baseline) : harms;
    },
  );
}
