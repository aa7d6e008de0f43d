import { sortBy, unique } from '../collections.ts';
import { applyConfig, SEVERITIES } from '../pipeline/findings.ts';
import type { Entry, Verdict } from '../report/verdict.ts';
import type { Settings } from '../rules/context.ts';
import type { Fault, Judgement } from './judge.ts';
import { managerOf } from './managers.ts';
import { describeFault, describeGaps, describeManager, describeUnjudged } from './messages.ts';
import type { Reading } from './read.ts';

function entriesOf(fault: Fault, settings: Settings): Entry[] {
  const { selector, impact, pods, strangers } = fault;
  const owner = managerOf(selector.object);
  const workloads = strangers.map(({ workload: { object }, pods }) => {
    const { apiVersion, kind, namespace, name } = object;
    return { apiVersion, kind, namespace, name, pods, owner: managerOf(object) };
  });
  const wrongPods = fault.type === 'meant' ? pods.wrong : undefined;
  return applyConfig([describeFault(fault)], settings).map((each) => ({
    ...each,
    application: owner && describeManager(owner),
    live: { impact, owner, pods: pods.reached, wrongPods, workloads },
  }));
}

/** The config can silence the findings on what was not read, but not its count. */
export function verdictOfScan(cluster: string, reading: Reading, judgement: Judgement, settings: Settings): Verdict {
  const faults = judgement.faults.flatMap((fault) => entriesOf(fault, settings));
  const unseen = [...describeGaps(reading.gaps), ...judgement.unjudged.map(describeUnjudged)];
  const wiring = applyConfig(judgement.wiring, settings).map((each) => {
    const owner = each.object && managerOf(each.object);
    return { ...each, application: owner && describeManager(owner) };
  });
  const findings = [...faults, ...wiring, ...applyConfig(unseen, settings)].sort(
    (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
  );
  const notRead = sortBy(reading.gaps, ({ namespace = '', type }) => `${namespace} ${type}`).map(
    ({ type, namespace, cause }) => ({ kind: type, namespace, cause }),
  );
  const faulty = unique(faults.map(({ object }) => object)).length;
  const unwired = unique(wiring.filter(({ severity }) => severity !== 'note').map(({ object }) => object)).length;
  return {
    results: [],
    unchecked: [],
    findings: findings.map((each) => ({ ...each, isLive: true })),
    refused: findings[0]?.severity === 'error',
    scan: { cluster, namespaces: reading.namespaces.toSorted(), ...judgement.counts, faulty, unwired, notRead },
  };
}
