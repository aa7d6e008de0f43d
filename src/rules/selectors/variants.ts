import { groupBy, memoize, unique } from '../../collections.ts';
import { hasLabel, listLabels, type Label } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { declaredPorts, looseProgramOf, programOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { byProgram } from './collisions.ts';
import { targetPortsOf } from './traffic.ts';

type Workloads = readonly Workload[];

/** What people call a second copy of a program. */
const STAGES = 'canary|preview|stable|baseline|blue|green|next|new|alpha|beta|rc\\d*|experiment|experimental|v\\d+';
const STAGE_WORD = new RegExp(`(^|-)(${STAGES})(?=-|$)`, 'g');
const STAGE_VALUE = new RegExp(`^(${STAGES})$`);

const lessStage = ({ object }: Workload): string => object.name.replace(STAGE_WORD, '').replace(/^-/, '');

const lessCount = ({ object }: Workload): string => object.name.replace(/-?\d+$|-[a-z]$/, '');
const stagesIn = ({ name }: KubeObject): string => [...name.matchAll(STAGE_WORD)].map((match) => match[2]).join();

/** As a Service named api-canary is, over the workload of that name. No other version stands in for it. */
export function isForOneStage(service: KubeObject, owner: Workload): boolean {
  return stagesIn(service) !== '' && stagesIn(service) === stagesIn(owner.object);
}

function isStageLabel({ key, value }: Label): boolean {
  return (
    value === 'canary' ||
    (/canary$/.test(key) && value === 'true') ||
    (/(track|slot|colou?r|variant)$/.test(key) && STAGE_VALUE.test(value))
  );
}

/** What a workload has in common with its canary: the image's own name and command, or a name less its stage or count. */
const byLikeness = memoize((workloads: Workloads) => {
  const servers = workloads.filter(({ kind }) => !kind.runsToCompletion);
  return {
    image: groupBy(servers, looseProgramOf),
    name: groupBy(servers, lessStage),
    counted: groupBy(servers, lessCount),
    staged: servers.filter(({ labels }) => listLabels(labels).some(isStageLabel)),
  };
});

/** Those of the workloads under a Service that may be other versions of its owner, with the owner. */
export function possibleVariants(service: KubeObject, owner: Workload, workloads: Workloads): Workloads {
  const { image, name, counted, staged } = byLikeness(workloads);
  const same = byProgram(workloads).get(programOf(owner)) ?? [];
  const alike = image.get(looseProgramOf(owner)) ?? [];
  const named = unique([...(name.get(lessStage(owner)) ?? []), ...(counted.get(owner.object.name) ?? [])]);
  if (alike.length <= same.length && named.length <= 1 && staged.length === 0) return same;
  const ports = targetPortsOf(service).filter((port) => declaredPorts(owner).has(port));
  // One that declares ports, and none that the Service uses on its owner, is another program.
  const mayServe = (each: Workload): boolean =>
    declaredPorts(each).size === 0 || ports.length === 0 || ports.some((port) => declaredPorts(each).has(port));
  const differs = ({ labels }: Workload): boolean =>
    listLabels(labels).some((each) => isStageLabel(each) && !hasLabel(owner.labels, each));
  const possible = new Set([...same, ...[...alike, ...named, ...staged.filter(differs)].filter(mayServe)]);
  return workloads.filter((each) => possible.has(each));
}
