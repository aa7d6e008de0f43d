import { groupBy } from '../../../collections.ts';
import { startsWith, toJson } from '../../../manifests/value.ts';
import { isFromServer } from '../applied.ts';
import type { Difference } from '../differences.ts';
import type { Evaluator, Outcome } from './cel/evaluator.ts';
import { changedValues } from './changed-values.ts';
import type { Definition } from './definitions.ts';
import { sitesIn, type Site } from './sites.ts';
import { storedUpdate, type Applying, type StoredUpdate } from './update.ts';

/** Why it is not known whether a rule rejects an update. */
export type RuleDoubt = Exclude<Outcome, 'holds' | 'fails'> | 'status' | 'conversion' | 'apply' | 'definition';

export interface Violation {
  site: Site;
  /** In the fields that the rule reads. */
  differences: Difference[];
  /** Absent if the server is sure to reject it. */
  doubt?: RuleDoubt;
}

function judgeSite(site: Site, update: StoredUpdate, isLive: boolean, evaluator: Evaluator): Violation[] {
  const reads = evaluator.reads(site) ?? [{ variable: 'oldSelf', path: [] }];
  // The word was in a string.
  if (!reads.some(({ variable }) => variable === 'oldSelf')) return [];
  const paths = reads.map(({ path }) => [...site.path, ...path]);
  const all = changedValues(site.oldSelf, site.self, site.path);
  const differences = all.filter(({ path }) => paths.some((each) => startsWith(path, each) || startsWith(each, path)));
  const inDoubt = (doubt: RuleDoubt, changes = differences): Violation[] =>
    changes.length > 0 ? [{ site, differences: changes, doubt }] : [];
  if (update.hidesStatus && paths.some(([first]) => first === 'status')) return inDoubt('status');
  const outcome = evaluator.outcome(site);
  if (outcome === 'holds') return [];
  // A field that neither manifest has may be one that a webhook fills in.
  const isOwnDoing = (): boolean =>
    [site.self, site.oldSelf].some(
      (each) => each !== undefined && evaluator.outcome({ ...site, self: each, oldSelf: each }) !== 'misses',
    );
  const isRejected = outcome === 'fails' || (outcome === 'misses' && (isLive || isOwnDoing()));
  return isRejected ? [{ site, differences }] : inDoubt(outcome, outcome === 'misses' ? all : differences);
}

const isCertain = ({ doubt }: Violation): boolean => doubt === undefined;

/** Where several things may happen, the update is rejected for sure only if it is in each of them. */
function agreed(cases: readonly Violation[][], doubt: RuleDoubt): Violation[] {
  if (cases.every((each) => each.some(isCertain))) return cases[0] ?? [];
  const byRule = groupBy(cases.flat(), ({ site }) => toJson([...site.path, site.rule.rule]));
  return [...byRule.values()].flatMap((same) =>
    same.slice(0, 1).map((each) => ({ ...each, doubt: each.doubt ?? doubt })),
  );
}

function violationsUnder(definition: Definition, applying: Applying, evaluator: () => Evaluator): Violation[] {
  const { deployed, object } = applying;
  const [kept, lost] = [storedUpdate(applying, definition, 'kept'), storedUpdate(applying, definition, 'lost')];
  const updates = changedValues(kept.updated, lost.updated).length === 0 ? [kept] : [kept, lost];
  const cases = updates.map((update) =>
    (update.isIdle ? [] : sitesIn(definition.schema, update.updated, update.stored, applying.budget)).flatMap((site) =>
      judgeSite(site, update, isFromServer(deployed), evaluator()),
    ),
  );
  const found = agreed(cases, 'apply');
  const isConverted = deployed.apiVersion !== object.apiVersion && definition.mayConvert;
  return isConverted ? found.map((each) => ({ ...each, doubt: 'conversion' })) : found;
}

/** The transition rules that reject the update, or may. `definitions` are those that may be in force by then. */
export function violationsOf(
  applying: Applying,
  definitions: readonly Definition[],
  evaluator: () => Evaluator,
): Violation[] {
  return agreed(
    definitions.map((definition) => violationsUnder(definition, applying, evaluator)),
    'definition',
  );
}
