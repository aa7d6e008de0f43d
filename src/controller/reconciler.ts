import { pathOf } from '../cluster/resources.ts';
import { describeError } from '../errors.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import type { Value } from '../manifests/value.ts';
import type { Result } from '../pipeline/findings.ts';
import { readsOwnArtifact } from '../render/flux/opt-in.ts';
import type { Launch } from '../render/launch.ts';
import { withinSeconds } from '../render/program.ts';
import { hiderOf } from '../repository/secrets.ts';
import { SOURCE } from '../rules/annotations.ts';
import type { ControllerConfig } from './config.ts';
import type { Downloads } from './downloads.ts';
import { artifactOf, conditionOf, EXTERNAL_ARTIFACT, type Artifact, type Condition } from './flux-objects.ts';
import type { FluxSetup } from './flux-setup.ts';
import { log } from './log.ts';
import type { Look } from './look.ts';
import type { Metrics } from './metrics.ts';
import { departuresAwaitedBy, hasNewWorkload, rivalsOf, rolloutsAwaitedBy, workloadsRefusedBy } from './progress.ts';
import { isOurs, type Published, type Publisher } from './publisher.ts';
import type { Next } from './queue.ts';
import { Renders } from './renders.ts';
import { review, revisionOf, type Outcome } from './review.ts';
import { conditionsOf } from './status.ts';
import type { Storage } from './storage.ts';
import { Tenant } from './tenant.ts';
import type { Lookup, Watches } from './watches.ts';

/** What ends a refusal or a failure is often something that is not watched, such as a Secret. */
const MAX_RETRY_SECONDS = 60;

/** What all Kustomizations share. */
export interface Services {
  watches: Watches;
  publisher: Publisher;
  downloads: Downloads;
  storage: Storage;
  metrics: Metrics;
  launch: Launch;
  operator: () => ControllerConfig;
  setup: () => FluxSetup;
  /** Has the Kustomizations that hold these objects reviewed. */
  wakeOwnersOf: (ids: ReadonlySet<string>) => void;
  buildSeconds: number;
  intervalSeconds: number;
}

/** Keeps one Kustomization's ExternalArtifact right. What it remembers only saves work and repeated Events. */
export class Reconciler {
  state: Outcome['type'] | 'step-2-due' | undefined;
  /** The ids of its objects that have a selector, a chart's included. */
  selecting: ReadonlySet<string> = new Set();
  private rivals: ReadonlySet<string> = new Set();
  /** Of its ExternalArtifact, as the last review left that. */
  private version?: Value;
  private complaint?: string;
  private readonly renders: Renders;

  constructor(
    readonly namespace: string,
    readonly name: string,
    private readonly services: Services,
  ) {
    this.renders = new Renders(() => services.metrics.builds.inc());
  }

  private get key(): string {
    return `${this.namespace}/${this.name}`;
  }

  async run(look: Look): Promise<Next> {
    const { namespace, name } = this;
    try {
      return await this.reconcile(look);
    } catch (error) {
      this.state = 'failed';
      log('error', 'its artifact could not be updated', { namespace, name, error: describeError(error) });
      return { seconds: MAX_RETRY_SECONDS, backoff: true };
    }
  }

  private async reconcile(look: Look): Promise<Next> {
    const { watches, publisher, intervalSeconds } = this.services;
    const lookup = watches.lookupFor(this.key);
    const kustomization = lookup(DECLARATIONS.kustomization, this.namespace, this.name);
    if (!kustomization) return 'never';
    const existing = await publisher.read(
      kustomization,
      watches.peek(EXTERNAL_ARTIFACT, this.namespace, this.name),
      this.version,
    );
    this.version = undefined;
    const isAnnotated = kustomization.annotations.has(SOURCE);
    const isForeign = existing !== undefined && !isOurs(existing);
    if (readsOwnArtifact(kustomization) && !isForeign && (isAnnotated || existing))
      return this.guard(kustomization, existing, lookup, look);

    // The watch may be behind, so the Kustomization is read again before its source is taken away.
    if (existing && !isForeign && !(await this.stillReads(kustomization, look))) await publisher.remove(existing);
    this.state = undefined;
    watches.awaitRollouts(this.key, []);
    if (!isAnnotated) return 'never';
    const complaint = readsOwnArtifact(kustomization)
      ? `ExternalArtifact/${this.name} is another controller's, so syncguard leaves it alone. Give that one another name, and name it in ${SOURCE}`
      : `It has ${SOURCE}, but is not guarded until its sourceRef is {kind: ExternalArtifact, name: ${this.name}}`;
    if (complaint !== this.complaint) await publisher.tell(kustomization, 'Warning', 'NotGuarded', complaint);
    this.complaint = complaint;
    return { seconds: intervalSeconds };
  }

  private async stillReads({ type, apiVersion }: KubeObject, look: Look): Promise<boolean> {
    const resource = await look.find(type, apiVersion);
    const body = resource && (await look.client.find(pathOf(resource, this.namespace, this.name)));
    return body !== undefined && readsOwnArtifact(look.toObject(body, this.namespace));
  }

  private async guard(
    kustomization: KubeObject,
    existing: KubeObject | undefined,
    lookup: Lookup,
    look: Look,
  ): Promise<Next> {
    const { publisher, storage, metrics, intervalSeconds } = this.services;
    const [stop, secrets, standing] = [metrics.reviews.startTimer(), [] as string[], artifactOf(existing)];
    let outcome: Outcome, published: Published | undefined;
    try {
      outcome = await this.review(kustomization, standing, lookup, look, secrets);
      if (outcome.type === 'passed')
        published = {
          ...(await storage.put(outcome.files)),
          revision: revisionOf(outcome.files),
          origin: outcome.origin,
        };
    } catch (error) {
      outcome = { type: 'failed', error };
    }
    this.renders.settle();
    const left = !standing ? 'none' : storage.has(standing.digest) ? 'served' : 'lost';
    const conditions = conditionsOf(outcome, left, hiderOf(secrets));
    this.version = await publisher.update(kustomization, existing, conditions, published);
    this.state = outcome.type;
    if ('results' in outcome) this.follow(outcome.results);
    await this.announce(kustomization, existing, conditions, {
      outcome: outcome.type,
      seconds: stop({ outcome: outcome.type }),
    });
    const isSettled = outcome.type === 'passed' || (outcome.type === 'waiting' && outcome.cause === 'dependency');
    return isSettled ? { seconds: intervalSeconds } : { seconds: MAX_RETRY_SECONDS, backoff: true };
  }

  private review(
    kustomization: KubeObject,
    published: Artifact | undefined,
    lookup: Lookup,
    look: Look,
    secrets: string[],
  ): Promise<Outcome> {
    const { downloads, storage, launch, buildSeconds: seconds } = this.services;
    const [operator, setup] = [this.services.operator(), this.services.setup()];
    const account = fieldsOf(kustomization).at('spec.serviceAccountName').string() || setup.defaultServiceAccount;
    const tenant = new Tenant(look, this.namespace, account);
    storage.makeFolders();
    const run = { kustomization, operator, setup, lookup, look, tenant, downloads, seconds, secrets };
    const work = (): Promise<Outcome> =>
      review({ ...run, renders: this.renders, chartFolder: storage.charts }, published);
    return withinSeconds(seconds, work, launch);
  }

  /** Sets up what brings on the next review, here or next door. */
  private follow(results: readonly Result[]): void {
    const awaited = results.flatMap((result) =>
      [...rolloutsAwaitedBy(result), ...workloadsRefusedBy(result), ...departuresAwaitedBy(result)].map((object) => ({
        object,
        deployed: result.baseline?.deployed(object),
      })),
    );
    this.services.watches.awaitRollouts(this.key, awaited);
    if (this.state === 'passed' && results.some((each) => rolloutsAwaitedBy(each).length > 0))
      this.state = 'step-2-due';
    this.selecting = new Set(
      results.flatMap(({ input }) =>
        input.selectors.filter(({ object }) => input.owns(object)).map(({ object }) => object.id),
      ),
    );
    // A neighbour sees our pods only once they are deployed.
    const rivals = new Set(
      results
        .filter((each) => !hasNewWorkload(each))
        .flatMap(rivalsOf)
        .map(({ id }) => id),
    );
    this.services.wakeOwnersOf(new Set([...rivals].filter((id) => !this.rivals.has(id))));
    this.rivals = rivals;
  }

  /** A log line for each change of status, and an Event for each that is news: not for a plain pass after another. */
  private async announce(
    kustomization: KubeObject,
    before: KubeObject | undefined,
    [ready, findings]: readonly Condition[],
    fields: object,
  ): Promise<void> {
    const { namespace, name } = this;
    const [{ status, reason, message }, was] = [ready as Condition, conditionOf(before, 'Ready')];
    const hasNewFindings = findings !== undefined && findings.message !== conditionOf(before, 'Findings')?.message;
    if (was?.message === message && !hasNewFindings) return;
    log(status === 'False' ? 'warn' : 'info', message, {
      namespace,
      name,
      ...fields,
      findings: hasNewFindings ? findings.message.split('\n') : undefined,
    });
    const { publisher } = this.services;
    if (status === 'False') await publisher.tell(kustomization, 'Warning', reason, message);
    else if (status === 'True' && (hasNewFindings || was?.status === 'False'))
      await publisher.tell(kustomization, 'Normal', reason, [message, findings?.message ?? []].flat().join('\n'));
  }
}
