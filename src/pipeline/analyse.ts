import { Baseline, type Snapshot } from '../baseline/baseline.ts';
import { clusterNetworks, type ClusterNetwork } from '../cluster-api/rules/cluster-networks.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Context, Host, Settings } from '../rules/context.ts';
import { gate, type GateDecision } from '../rules/gate/gate.ts';
import { REWRITES, type Decision } from '../rules/index.ts';
import { runStep, type Step } from './step.ts';

/** One application's objects, and all that bears on them. */
export interface Request {
  /** The application's, for reports. */
  name: string;
  objects: readonly KubeObject[];
  settings: Settings;
  host: Host;
  /** Absent when nothing says what is deployed. */
  deployed?: Snapshot;
  neighbors?: readonly KubeObject[];
}

/** As a context, it has what its host applies in `inventory`. */
export interface Analysis extends Context {
  request: Request;
  /** The output, in the input's order. An object that needs no edit is the very same one. */
  objects: readonly KubeObject[];
  steps: readonly Step[];
  decisions: readonly Decision[];
  networks: readonly ClusterNetwork[];
  gate: readonly GateDecision[];
}

/** Index, rewrite, replay, verify, gate. It works on objects alone: no text, and no I/O. */
export function analyse(request: Request, rewrites = REWRITES): Analysis {
  const { settings, host, deployed, neighbors = [] } = request;
  const index = (objects: readonly KubeObject[]): Inventory =>
    new Inventory(objects, neighbors, settings.locations, host);
  const baseline = deployed && new Baseline(deployed, request.objects, settings.locations, host);
  const input = index(request.objects);
  const steps: Step[] = [];
  let { objects } = request;
  let context: Context = { inventory: input, input, baseline, settings, host };
  for (const rewrite of rewrites) {
    const { step, output } = runStep(rewrite, context, objects, index);
    steps.push(step);
    objects = output.objects;
    context = { ...context, inventory: output.inventory };
  }
  const decisions = steps.flatMap((step) => step.decisions);
  if (host.appliesInput) context = { ...context, inventory: input };
  return { ...context, networks: clusterNetworks(context), gate: gate(context), request, objects, steps, decisions };
}
