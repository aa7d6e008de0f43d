// The gate for custom resources: their CRDs' transition rules, and machine templates that nothing else covers.
import { groupBy } from '../../collections.ts';
import type { Difference } from '../../kubernetes/immutability/differences.ts';
import { Budget, TOO_COSTLY } from '../../kubernetes/immutability/transitions/budget.ts';
import { Evaluator } from '../../kubernetes/immutability/transitions/cel/evaluator.ts';
import { changedValues } from '../../kubernetes/immutability/transitions/changed-values.ts';
import { isCustom, type Definition } from '../../kubernetes/immutability/transitions/definitions.ts';
import { storedUpdate, type Applying } from '../../kubernetes/immutability/transitions/update.ts';
import { violationsOf, type Violation } from '../../kubernetes/immutability/transitions/violations.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { formatPath, without, type Path } from '../../manifests/value.ts';
import type { Context } from '../context.ts';
import type { Breach } from './breaches.ts';
import { definitionsOf, deployedDefinition, hasRules, isOfUnknownProvider } from './definitions.ts';
import { mayHoldSecret } from './describe-change.ts';

function inField({ type }: KubeObject, path: Path, differences: readonly Difference[]): Omit<Breach, 'certain'> {
  const field = formatPath(path);
  return {
    row: { type, path: field, custom: true },
    field,
    path: differences[0]?.path ?? path,
    differences,
    unset: [],
  };
}

function toBreach(object: KubeObject, { site, differences, doubt }: Violation, evaluator: Evaluator): Breach {
  // A message that is worked out may quote any value that the rule sees.
  const isSafe = !doubt && !mayHoldSecret({ path: site.path, before: site.oldSelf, after: site.self }, true);
  const says = (isSafe ? evaluator.message(site) : undefined) ?? site.rule.message ?? site.rule.rule;
  return { ...inField(object, site.path, differences), certain: !doubt, doubt, says };
}

/** Providers let the template's metadata change. */
function templateBreaches(applying: Applying, definition?: Definition): Breach[] {
  const { stored, updated } = storedUpdate(applying, definition, 'kept');
  const [before, after] = [stored, updated].map(({ spec }) => without(spec, 'template.metadata'));
  const differences = changedValues(before, after, ['spec']);
  if (differences.length === 0) return [];
  return [{ ...inField(applying.object, ['spec'], differences), certain: false, doubt: 'provider' }];
}

/** Gives what finds an object's breaches. All of them share one budget. */
export function transitionBreaches(context: Context): (deployed: KubeObject, object: KubeObject) => Breach[] {
  const budget = new Budget();
  let loaded: Evaluator | undefined;
  const evaluator = (): Evaluator => (loaded ??= new Evaluator(budget));
  const byRules = (applying: Applying, definitions: readonly Definition[]): Breach[] =>
    [...groupBy(violationsOf(applying, definitions, evaluator), ({ doubt }) => doubt)]
      // One warning for each cause of doubt is enough.
      .flatMap(([doubt, same]) => (doubt ? same.slice(0, 1) : same))
      .map((each) => toBreach(applying.object, each, evaluator()));
  return (deployed, object) => {
    // A lock holds too little of an object.
    if (!isCustom(object) || context.baseline?.snapshot.isAbridged) return [];
    const definitions = definitionsOf(object, context);
    const isRuled = hasRules(definitions);
    const hasUnknownWebhook = isOfUnknownProvider(object, context.settings);
    if (!isRuled && !hasUnknownWebhook) return [];
    if (changedValues(deployed.body, object.body).length === 0) return [];
    const earlier = deployedDefinition(deployed, context);
    const applying = { deployed, object, applier: context.host, earlier, budget };
    try {
      const broken = isRuled ? byRules(applying, definitions) : [];
      return broken.length === 0 && hasUnknownWebhook ? templateBreaches(applying, definitions[0]) : broken;
    } catch (error) {
      if (error !== TOO_COSTLY) throw error;
      return [{ ...inField(object, [], []), certain: false, doubt: 'too-costly' }];
    }
  };
}
