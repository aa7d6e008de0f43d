import { isDeepStrictEqual } from 'node:util';
import { changesBetween } from '../hosts/overlay/changes.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { valueAt, type Path } from '../manifests/value.ts';
import { dataOf } from '../repository/flux/data.ts';
import { finderIn } from '../repository/plan.ts';
import type { Tenant } from './tenant.ts';

/** Under these keys of a spec, nothing is filled in by the API server. */
const AS_WRITTEN: readonly unknown[] = [
  'values',
  'valuesFrom',
  'postRenderers',
  'ref',
  'releaseName',
  'targetNamespace',
];
/** These only say when Flux looks, and the server may spell them otherwise. */
const TIMING: readonly unknown[] = ['interval', 'timeout'];

/** Without its version, a chart is the newest. */
const isPin = (path: Path, { body }: KubeObject): boolean =>
  path.at(-1) === 'version' && valueAt(body.spec, path) !== '*';

/** Whether applying the first leaves what Helm renders as it is. */
export function isUnchanged(built: KubeObject, deployed: KubeObject | undefined): boolean {
  if (!deployed) return false;
  if (built.body.spec === undefined) return isDeepStrictEqual(dataOf(built), dataOf(deployed));
  return changesBetween(deployed.body.spec, built.body.spec).every(
    ({ path, value }) =>
      !AS_WRITTEN.includes(path[0]) &&
      (TIMING.includes(path.at(-1)) || (value === undefined && !isPin(path, deployed))),
  );
}

/** What one release is rendered from: the build's objects where it has them, and else the cluster's. */
export class Inputs {
  /** This sync changes one of them, so Helm will upgrade the release. */
  haveChanged = false;
  /** What Flux gives the deployed release without this sync. Empty while it has yet to package that. */
  chartRevision?: string;

  constructor(
    private readonly built: readonly KubeObject[],
    private readonly tenant: Tenant,
  ) {}

  inBuild(type: string, namespace: string, name: string, deployed: KubeObject | undefined): KubeObject | undefined {
    const object = finderIn(this.built)(type, namespace, name);
    if (object && !isUnchanged(object, deployed)) this.haveChanged = true;
    return object;
  }

  /** Only Flux can decrypt one that is in the build, so the deployed one stands for that. */
  async data(kind: 'ConfigMap' | 'Secret', namespace: string, name: string): Promise<KubeObject | undefined> {
    const deployed = await this.tenant.data(kind, namespace, name);
    const built = finderIn(this.built)(kind, namespace, name);
    if (built && [...dataOf(built).values()].includes(undefined)) return deployed ?? built;
    return this.inBuild(kind, namespace, name, deployed) ?? deployed;
  }
}
