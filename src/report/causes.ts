// Findings that come from one cause are told as one.
import { groupBy, unique } from '../collections.ts';
import { nameOf } from '../kubernetes/objects.ts';
import type { Told } from '../rules/told.ts';
import { count } from './plain.ts';
import type { Folded } from './sections.ts';
import type { Entry } from './verdict.ts';
import { withoutSecrets } from './model.ts';

const MAX_COSTS = 4;

export interface Member {
  folded: Folded;
  /** Less what its group says. */
  told: Told;
  /** What leads up to its remedy. Absent if the next member has the same one. */
  remedyLabel?: string;
}

/** One finding, or several under what they share. */
export interface Group {
  shared?: { subject: string; problem: string; cost: string };
  members: readonly Member[];
  /** A sentence on the findings that are folded under these. */
  counted?: string;
}

function toldOf({ told, message, hide }: Entry): Told {
  const own = told ?? { problem: message };
  return hide ? withoutSecrets(own, hide) : own;
}

function countedWith(findings: readonly Folded[]): string | undefined {
  const parts = groupBy(
    findings.flatMap(({ parts = [] }) => parts),
    ({ severity, rule }) => `${severity} ${rule}`,
  );
  const counts = [...parts.values()].map((same) => {
    const { severity, rule } = same[0] as Entry;
    return `${count(same.length, severity)} [${rule}]`;
  });
  return counts.length > 0 ? `This also counts as ${counts.join(' and ')}.` : undefined;
}

function groupOf(findings: readonly Folded[]): Group {
  const tolds = new Map(findings.map((each) => [each, toldOf(each.entry)]));
  const [[first, { cause }]] = [...tolds] as [[Folded, Told]];
  if (!cause || findings.length === 1)
    return { members: [{ folded: first, told: tolds.get(first) as Told, remedyLabel: 'Do:' }] };
  const members = [...groupBy(findings, ({ entry }) => `${entry.severity} ${entry.remedy}`).values()].flatMap((same) =>
    same.map((folded, index): Member => {
      const told = tolds.get(folded) as Told;
      const label = same.length > 1 ? `Do, for the ${same.length} above:` : 'Do:';
      const remedyLabel = index === same.length - 1 ? label : undefined;
      return { folded, told: { ...told, problem: told.cause?.share, cost: undefined }, remedyLabel };
    }),
  );
  const { object, hide = String } = first.entry;
  const objects = unique(
    findings.flatMap(({ entry, alike }) => [entry, ...alike]).map((each) => each.object?.id),
  ).length;
  const subject = hide(
    `${object && objects === 1 ? nameOf(object) : count(objects, 'object')}${object?.namespace && ` in ${object.namespace}`}`,
  );
  const costs = unique([...tolds.values()].flatMap((each) => each.cause?.cost ?? each.cost ?? []));
  return { shared: { subject, problem: cause.problem, cost: costs.slice(0, MAX_COSTS).join(' ') }, members };
}

/** Each group stands where its gravest finding did. */
export function byCause(findings: readonly Folded[]): Group[] {
  const keyOf = (folded: Folded): unknown => {
    const { told, object, application, cluster } = folded.entry;
    const isAlone = !told?.cause || (folded.alike.length > 0 && !folded.isRepeat);
    return isAlone ? folded : [cluster, application, object?.namespace, told.cause?.problem].join();
  };
  return [...groupBy(findings, keyOf).values()].map((same) => ({ ...groupOf(same), counted: countedWith(same) }));
}
