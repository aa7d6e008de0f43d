import { flatMap } from '../collections.ts';
import { objectsIn, requireObjects, type KubeObject } from '../kubernetes/objects.ts';
import type { Request } from '../pipeline/analyse.ts';
import { renderSpec, type Rendering, type RenderingOf, type RenderSpec } from '../render/renderers.ts';
import type { Host, Settings } from '../rules/context.ts';
import type { BaselineReader } from './baselines.ts';
import type { ServerCheck } from './server-check.ts';

/** What a host syncs as a unit. */
export interface Application<Spec extends RenderSpec = RenderSpec> {
  name: string;
  /** How its manifests are made. */
  spec: Spec;
  host: Host;
  /** Its config, with its default namespace. */
  settings: Settings;
  /** Absent when nothing says what is deployed. */
  baseline?: BaselineReader;
  /** Present if the API server is to be asked about the output. */
  askServer?: ServerCheck;
  /** Objects of other applications that the user named. */
  neighbors?: readonly KubeObject[];
  /** Otherwise a source with no objects is taken for a command that failed. */
  mayBeEmpty?: boolean;
}

export function objectsOf(application: Omit<Application, 'spec'>, { sources }: Rendering): KubeObject[] {
  const { settings, host, mayBeEmpty } = application;
  const objects = flatMap(sources, (source) =>
    mayBeEmpty ? objectsIn(source.documents, settings.namespace) : requireObjects(source, settings.namespace),
  );
  return host.drops ? objects.filter((object) => !host.drops?.(object)) : objects;
}

/** With what is deployed, and before its own neighbours those that are deployed beside it. */
export async function withBaseline(request: Request, baseline: BaselineReader | undefined): Promise<Request> {
  const { objects, settings, host, neighbors = [] } = request;
  const { snapshot, neighbors: deployedBeside = [] } = (await baseline?.(objects, settings, host)) ?? {};
  return { ...request, deployed: snapshot, neighbors: [...deployedBeside, ...neighbors] };
}

/** All that the pipeline needs to judge what was rendered. */
export async function requestFor(application: Omit<Application, 'spec'>, rendering: Rendering): Promise<Request> {
  const { name, settings, host, baseline, neighbors } = application;
  return withBaseline({ name, objects: objectsOf(application, rendering), settings, host, neighbors }, baseline);
}

export async function load<Spec extends RenderSpec>(
  application: Application<Spec>,
): Promise<{ rendering: RenderingOf<Spec>; request: Request }> {
  const rendering = await renderSpec(application.spec);
  return { rendering, request: await requestFor(application, rendering) };
}
