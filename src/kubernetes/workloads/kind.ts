import type { Field } from '../../manifests/field.ts';
import type { Value } from '../../manifests/value.ts';
import type { ImmutableField } from '../immutability/fields/row.ts';
import type { KindFacts } from '../kind-facts.ts';

/** All that syncguard knows of one kind that makes pods. */
export interface WorkloadKind extends KindFacts {
  /** Path of the pod template. Empty for a Pod. */
  template: string;
  /** The API server rejects a change to the template. */
  immutableTemplate?: true;
  /** The selector by which its controller claims pods. `immutable` if the API server rejects any change to it. */
  selector?: { path: string; syntax?: 'map'; immutable?: true };
  /** syncguard may give it an identity label. Any other kind only counts as a source of pods. */
  takesIdentity?: true;
  /** Its pods end by themselves, so no Service is meant for them and a change restarts none. */
  runsToCompletion?: true;
  /** Labels that the controller adds to pods. `$name` is the object's name, `*` a value that is not known. */
  runtimeLabels?: Readonly<Record<string, string>>;
  /** Those of them that single out one pod, with what stands before its ordinal. */
  ordinalLabels?: Readonly<Record<string, string>>;
  /** Path of the name of the Service that gives its pods their DNS names. */
  serviceName?: string;
  /** Path of a reference to another workload, whose template it then runs. */
  workloadRef?: string;
  /** Path of the time after which the cluster deletes it once it has finished. */
  ttl?: string;
  /** A changed template reaches only the pods that it makes later. */
  keepsRunningPods?: true;
  /** Why replacing this many pods leaves none of them serving, if it does. */
  restartDowntime?: (spec: Field, pods: number) => string | undefined;
  /** Whether every pod runs the current template and is available. `count` reads a number from the status. */
  isRolledOut?: (count: (name: string) => number, replicas: number, status: Field) => boolean;
  /** Beside its selector. */
  immutableFields?: readonly Omit<ImmutableField, 'type'>[];
  /** Present if `migrate` can move its selector. */
  migration?: MigrationFacts;
}

export interface MigrationFacts {
  /** What it owns, and its selector must match. */
  children: 'ReplicaSet' | 'Pod';
  /** Values, by path, with which it leaves its pods alone and starts no others while they are handed to it. */
  idle: Readonly<Record<string, Value>>;
  /** Paths of how many pods it wants, has updated and has ready. */
  counts: readonly [wanted: string, updated: string, ready: string];
  /** Even when idle it makes pods, which stay pending until it sees the running ones. */
  makesPendingPods?: true;
  /** Labels by which a new one would take an old pod to be up to date. */
  staleLabels?: readonly string[];
  ownsClaims?: true;
}
