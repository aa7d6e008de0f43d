// An outcome in words, for an ExternalArtifact's conditions.
import { unique } from '../collections.ts';
import { describeError } from '../errors.ts';
import { formatRefusal, listFindings } from '../hosts/brief.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { count, plain } from '../report/plain.ts';
import { some } from '../rules/phrases.ts';
import type { Condition } from './flux-objects.ts';
import { rolloutsAwaitedBy } from './progress.ts';
import type { Outcome } from './review.ts';

/** The API server takes 32,768 bytes. */
const MAX_MESSAGE_LENGTH = 10_000;

/** What Flux is left with when nothing new is published. */
type Standing = 'none' | 'served' | 'lost';

const STANDINGS: Readonly<Record<Standing, string>> = {
  none: 'Nothing is published yet.',
  served: 'The last good artifact stays.',
  lost: "The last good artifact was lost with syncguard's disk, so Flux applies nothing until a revision passes.",
};

function describePass({ origin, findings, results, edited }: Extract<Outcome, { type: 'passed' }>): string {
  const warnings = findings.filter(({ severity }) => severity === 'warning').length;
  const awaited = unique(results.flatMap(rolloutsAwaitedBy));
  const verdict =
    results.length === 0 ? 'was not checked' : results[0]?.settings.isAudit ? 'passed in audit mode' : 'passed';
  const step = awaited.length > 0 ? `. Step 2 follows the rollout of ${some(awaited, nameOf)}` : '';
  return `${origin.revision} ${verdict}: ${count(edited, 'object')} edited, ${count(warnings, 'warning')}${step}`;
}

function readiness(outcome: Outcome, standing: Standing): Omit<Condition, 'type'> {
  switch (outcome.type) {
    case 'passed':
      return { status: 'True', reason: 'Succeeded', message: describePass(outcome) };
    case 'refused': {
      const message = `${outcome.origin.revision}: ${formatRefusal(outcome).trimEnd()} ${STANDINGS[standing]}`;
      return { status: 'False', reason: 'Refused', message };
    }
    case 'failed': {
      const message = `syncguard could not check this sync: ${describeError(outcome.error)}. ${STANDINGS[standing]}`;
      return { status: 'False', reason: 'CouldNotCheck', message };
    }
    case 'waiting': {
      const { origin, cause, object } = outcome;
      const subject = `${object.kind} ${object.namespace}/${object.name}`;
      return cause === 'dependency'
        ? {
            status: 'Unknown',
            reason: 'DependencyNotReady',
            message: `${origin.revision} waits until ${subject} has applied it`,
          }
        : {
            status: 'Unknown',
            reason: 'Progressing',
            message: `${origin.revision} waits while Flux applies ${subject}`,
          };
    }
  }
}

/** `Ready`, and `Findings` where there is any to list. `hide` takes Secret values out. */
export function conditionsOf(outcome: Outcome, standing: Standing, hide: (text: string) => string): Condition[] {
  const findings = ('findings' in outcome ? outcome.findings : [])
    .filter(({ severity }) => severity !== 'note')
    .map((each) => ({ ...each, message: hide(each.message), remedy: each.remedy && hide(each.remedy) }));
  const ready = readiness('findings' in outcome ? { ...outcome, findings } : outcome, standing);
  const fitted = (text: string): string => hide(text).slice(0, MAX_MESSAGE_LENGTH);
  const listed = { type: 'Findings', status: 'True', reason: 'Reported', message: fitted(listFindings(findings)) };
  return [
    { type: 'Ready', ...ready, message: fitted(plain(hide(ready.message))) },
    ...(findings.length > 0 ? [listed] : []),
  ];
}
