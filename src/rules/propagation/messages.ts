import type { ChangeEffect } from '../../kubernetes/kind-facts.ts';
import { formatLabels } from '../../kubernetes/labels.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import { formatPath } from '../../manifests/value.ts';
import { describeHarm } from '../../replay/harm.ts';
import { shellWord } from '../../shell.ts';
import { ALLOW_RESTART } from '../annotations.ts';
import type { Context } from '../context.ts';
import { factsOf } from '../kinds.ts';
import { GIVE_BASELINE, names, some } from '../phrases.ts';
import { finding, type Finding } from '../rule.ts';
import { isWaived } from '../waivers.ts';
import type { DeadEndDecision, Destination, Guard, Obstacle, PropagationDecision } from './decisions.ts';

type Explanation = readonly [reason: string, remedy?: string];

export const COSTS: Readonly<Record<ChangeEffect, string>> = {
  'in place': 'a change relabels what is running',
  'restarts pods': 'a change restarts its pods',
  'new revision': 'a change rolls out a new revision',
  'runs again': 'a change stops it and runs it again',
  'only new pods': 'a change alters its future pods',
  'only new Jobs': 'a change alters its future Jobs',
  immutable: 'its template cannot change',
  'only new machines': 'a change alters its future Machines',
  'replaces machines': 'a change replaces its Machines',
};

function describeDoubt(
  doubt: NonNullable<Guard['doubt']>,
  { object }: Destination,
  { baseline, host }: Context,
): Explanation {
  const name = baseline?.snapshot.name;
  switch (doubt) {
    case 'no-baseline':
      return ['no baseline says whether it is deployed', host.baselineAdvice ?? GIVE_BASELINE];
    case 'not-locked':
      return [
        `${name} does not say whether it is deployed`,
        `If it is not, run "syncguard lock --new ${shellWord(nameOf(object))}".`,
      ];
    case 'hook':
      return [`${name} does not record it`];
    case 'not-read':
      return [
        `its kind could not be listed in ${name}`,
        `Allow listing ${object.type}. Until then it may lose a key that an earlier sync gave it.`,
      ];
    case 'not-dumped':
      return [
        `${name} does not show whether it is deployed`,
        'Give a baseline that has its kind and its namespace, or use --live.',
      ];
  }
}

function describeGuard({ effect, doubt, takesConsent }: Guard, to: Destination, context: Context): Explanation {
  const [state, advice] = doubt ? describeDoubt(doubt, to, context) : ['it is deployed'];
  const consent =
    takesConsent && `${advice ? 'Or annotate' : 'Annotate'} it with ${ALLOW_RESTART}: "true" when that is acceptable.`;
  const remedy =
    [advice, consent].filter(Boolean).join(' ') || 'The template follows when it is next made under a new name.';
  return [`${state}, and ${COSTS[effect]}`, remedy];
}

function describeObstacle(obstacle: Obstacle, to: Destination, context: Context): Explanation {
  switch (obstacle.reason) {
    case 'own-value':
      return ['the template has a value of its own, which wins', 'Remove one of the two, or make them equal.'];
    case 'illegal':
      return [`the API server would reject its ${obstacle.part}`, "Correct it in the object's metadata."];
    case 'evaluated':
      return [
        `its value holds ${obstacle.text}, which the operator would evaluate`,
        'Set it on the template yourself if that is what you want.',
      ];
    case 'guard':
      return describeGuard(obstacle.guard, to, context);
    case 'harm':
      return describeHarm(obstacle.harm);
    case 'reselects':
      return [
        `it would change which ${to.makes} are selected by ${some(obstacle.selectedBy, String)}`,
        'Set it on the template yourself if that is what you want.',
      ];
    case 'identity':
      return [
        `its value sets ${names([obstacle.of])} apart, whose selector also matches these pods`,
        'Give the two workloads different values.',
      ];
  }
}

function whyNowhere({ object, deadEnd }: DeadEndDecision): Explanation {
  switch (deadEnd.reason) {
    case 'stays':
      return [
        'a key that steers a controller or tracks ownership never travels',
        'Set it on the template yourself, or take it off the list.',
      ];
    case 'hidden':
      return [
        object.encrypted ? 'the document is encrypted' : "a placeholder hides the template's metadata",
        'Set it on the template yourself.',
      ];
    case 'no-template':
      return (
        deadEnd.advice ?? [
          'it has no template in the expected place and shape',
          'Check its spec, or name the place in templateLocations.',
        ]
      );
    case 'overridden':
      return [`the template of ${some(deadEnd.by, nameOf)} replaces this one`, 'Set the key there too.'];
    case 'borrows':
      return [
        `it runs the template of ${deadEnd.lender ? nameOf(deadEnd.lender) : 'another workload'}`,
        'Set it on that workload.',
      ];
    case 'unknown-kind':
      return [
        `no template is known for the kind ${object.type}`,
        "If it has one, name it in the config's templateLocations.",
      ];
  }
}

function describeDeadEnd(decision: DeadEndDecision): Finding {
  const { object, section, keys, deadEnd, isNamed } = decision;
  const [reason, remedy] = whyNowhere(decision);
  const isSure = isNamed && (deadEnd.reason !== 'unknown-kind' || deadEnd.makesPods);
  const fate = deadEnd.reason === 'overridden' ? 'will miss some pods' : `${keys.length > 1 ? 'go' : 'goes'} nowhere`;
  const message = `${some(keys, String)} ${keys.length > 1 ? 'are' : 'is'} listed, but ${fate}: ${reason}.`;
  return finding('propagation', isSure ? 'warning' : 'note', { object, path: ['metadata', section] }, message, remedy);
}

type DecisionOf<Type> = Extract<PropagationDecision, { type: Type }>;

const isAuditing = ({ settings, host }: Context): boolean => settings.isAudit && !host.appliesInput;

function describeChange({ object, section, key }: Destination & { key: string }): string {
  return `${key} ${object[section].has(key) ? 'has changed' : 'is gone'}`;
}

function costOfChange({ guard, workload }: Destination): string {
  if (guard) return COSTS[guard.effect];
  if (workload?.kind.runsToCompletion) return COSTS['only new Jobs'];
  return COSTS[workload?.kind.keepsRunningPods ? 'only new pods' : 'restarts pods'];
}

function describeLoss(decision: DecisionOf<'value-lost'>, context: Context): Finding {
  const { object, target, guard, obstacle } = decision;
  const at = { object, path: target.path };
  const start = `${describeChange(decision)}, and the lock does not hold the deployed value to keep in ${formatPath(target.path)}.`;
  const [reason, remedy] = describeObstacle(obstacle, decision, context);
  if (!isAuditing(context))
    return finding(
      'propagation',
      'error',
      at,
      `${start} ${guard ? 'It is needed, since' : 'Without it,'} ${reason}.`,
      remedy,
    );
  const harm = obstacle.reason === 'harm' ? obstacle.harm : undefined;
  const cost = harm?.reason === 'downtime' ? reason : costOfChange(decision);
  // Consent does not help here: audit mode would still not copy the new value.
  return finding(
    'propagation',
    harm?.reason === 'audit' ? 'warning' : 'error',
    at,
    `${start} So the template loses the key: ${cost}.`,
    'To prevent that, put the deployed value back, on the object or on the template, or use --live.',
  );
}

/** A lock leaves out a value whose change is no downtime, so audit mode cannot tell a new one from the deployed one. */
function unheldInAudit(decision: DecisionOf<'copied'>, context: Context): string | undefined {
  const { entries, deployed, guard } = decision;
  if (!isAuditing(context) || !context.baseline?.snapshot.isAbridged || guard?.isDisruptive) return undefined;
  const keys = entries.map(({ key }) => key).filter((key) => deployed?.get(key) === '');
  if (keys.length === 0) return undefined;
  return `The lock holds no value for ${some(keys, String)}, so even audit mode copies a new one, and ${costOfChange(decision)}.`;
}

function afterCopying({ object, guard }: Destination): string | undefined {
  if (guard?.doubt === 'not-locked') return `Run "syncguard lock" before you remove ${ALLOW_RESTART}.`;
  return guard?.doubt === 'not-read'
    ? `Allow listing ${object.type}, since only its pods show what it has.`
    : undefined;
}

export function describe(decision: PropagationDecision, context: Context): Finding[] {
  if (decision.type === 'goes-nowhere') return [describeDeadEnd(decision)];
  if (decision.type === 'key-dropped') return [];
  if (decision.type === 'value-lost') return [describeLoss(decision, context)];
  const { object, section, target } = decision;
  const [at, place] = [{ object, path: target.path }, formatPath(target.path)];
  if (decision.type === 'copied') {
    const entries =
      section === 'labels' ? formatLabels(decision.entries) : decision.entries.map(({ key }) => key).join(', ');
    const message = {
      problem: `The template lacks ${section} that are listed under propagate.`,
      inWords: `${context.host.appliesInput ? 'Copy' : 'Copied'} ${entries} to ${place}.`,
      outcome: unheldInAudit(decision, context),
    };
    return [finding('propagation', 'fixed', at, message, afterCopying(decision))];
  }
  if (decision.type === 'key-at-risk') {
    const [reason, remedy] = describeGuard(decision.guard, decision, context);
    const message = `The pods of ${names(decision.holders)} have ${decision.key}, and ${place} loses it if an earlier sync put it there: ${reason}.`;
    return [finding('propagation', 'error', at, message, remedy)];
  }
  const [reason, remedy] = describeObstacle(decision.obstacle, decision, context);
  if (decision.type === 'value-kept') {
    const message = `${describeChange(decision)}, but ${place} keeps its deployed value: ${reason}.`;
    return [finding('propagation', 'warning', at, message, remedy)];
  }
  const { keys, obstacle } = decision;
  if (obstacle.reason === 'illegal' && !isWaived(object, 'invalid-label', context.settings)) return [];
  const message = `${some(keys, String)} ${keys.length > 1 ? 'are' : 'is'} not copied to ${place}: ${reason}.`;
  const { passesOn } = factsOf(object) ?? {};
  if (obstacle.reason === 'guard' && section === 'labels' && keys.every((key) => passesOn?.keys.test(key)))
    return [finding('propagation', 'note', at, `${message} Its operator passes the object's labels on by itself.`)];
  // With no baseline at all, no Job can get a key.
  const isNote = obstacle.reason === 'guard' && decision.workload && !context.baseline;
  return [finding('propagation', isNote ? 'note' : 'warning', at, message, remedy)];
}
