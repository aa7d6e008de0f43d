// The controller may read much. For a Kustomization that has a service account, it reads only what that may.
import { liveBaseline, type BaselineReader } from '../apps/baselines.ts';
import type { Listing } from '../cluster/listing.ts';
import { pathOf, type Resource } from '../cluster/resources.ts';
import { CannotRun } from '../errors.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import type { Access, Look } from './look.ts';

export class Tenant {
  private readonly read: BaselineReader;

  constructor(
    private readonly look: Look,
    private readonly namespace: string,
    /** Absent where Flux applies with its own rights. */
    private readonly account: string | undefined,
  ) {
    this.read = liveBaseline(look, false, { mayRead: (listing) => this.mayList(listing) });
  }

  /** A ConfigMap or a Secret. `undefined` if there is none. */
  async data(kind: 'ConfigMap' | 'Secret', namespace: string, name: string): Promise<KubeObject | undefined> {
    const resource = { apiVersion: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
    if (!(await this.may('get', resource, namespace, name)))
      throw this.denial(`get ${nameOf({ kind, name })}`, namespace);
    const body = await this.look.client.find(pathOf(resource, namespace, name));
    return body && this.look.toObject(body, namespace);
  }

  async requireReadable(object: KubeObject): Promise<void> {
    const resource = this.account === undefined ? undefined : await this.look.find(object.type);
    if (resource && !(await this.may('get', resource, object.namespace, object.name)))
      throw this.denial(`get ${nameOf(object)}`, object.namespace);
  }

  /** It fails where an object that may have an edit is out of sight, since that edit would be dropped. */
  readonly baseline: BaselineReader = async (objects, settings, applier) => {
    const state = await this.read(objects, settings, applier);
    const mayHaveEdits = (type: string): boolean =>
      WORKLOAD_KINDS.has(type) || settings.locations.some((each) => each.type === type && !each.readOnly);
    const needed = state.snapshot.unseen?.find(
      ({ type, namespace }) =>
        mayHaveEdits(type) && objects.some((each) => each.type === type && each.namespace === namespace),
    );
    if (needed) throw this.denial(`list ${needed.type}`, needed.namespace);
    return state;
  };

  private denial(action: string, namespace: string): CannotRun {
    const place = namespace === '' ? 'cluster-wide' : `in ${namespace}`;
    return new CannotRun(
      `the service account ${this.namespace}/${this.account} may not ${action} ${place}, so syncguard does not either`,
    );
  }

  private async mayList({ type, apiVersion, namespace }: Listing): Promise<boolean> {
    const resource = this.account === undefined ? undefined : await this.look.find(type, apiVersion);
    return !resource || this.may('list', resource, resource.namespaced ? namespace : '');
  }

  private async may(verb: Access['verb'], resource: Resource, namespace: string, name?: string): Promise<boolean> {
    const { look, account } = this;
    if (account === undefined) return true;
    const allows = (access: Pick<Access, 'group' | 'resource' | 'name'>): Promise<boolean> =>
      look.allows(this.namespace, account, { verb, namespace, ...access });
    // Most tenants have every right in their namespaces, which one question settles.
    return (
      (await allows({ group: '*', resource: '*' })) ||
      allows({ group: groupOf(resource.apiVersion), resource: resource.plural, name })
    );
  }
}
