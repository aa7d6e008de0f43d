import { parsePath, valueAt, type Mapping, type Value } from '../../../manifests/value.ts';
import { cross, type OneOrMore } from '../../rows.ts';

export type Maybe = Value | undefined;

interface Update {
  old: Mapping;
  new: Mapping;
  /** `old` less what the update would leave alone, where that is known. */
  applied?: Mapping;
  /** Whether the server is of the row's `changedIn` release or a later one. */
  isChanged?: boolean;
}

/** The built-in rows hold from Kubernetes 1.30 on. The cluster suite checks them against a real API server. */
export interface ImmutableField {
  /** `Kind.group`. */
  type: string;
  path: string;
  /** Its value when it is absent. */
  default?: Value;
  /** Leaving it out changes nothing: `filled` where the server or a webhook set it, `kept` always. */
  omitted?: 'filled' | 'kept';
  /** The only value that it is ever filled with. */
  filledWith?: Value;
  /** Fields inside it that the server sets where a manifest has none. */
  fills?: readonly string[];
  /** Webhooks often rewrite what a manifest puts in it, such as images. */
  holdsPodSpec?: boolean;
  /** It may be set once, if it is absent. */
  settable?: boolean;
  /** It is immutable only if this holds. */
  when?: (update: Update) => boolean;
  /** The part of it that is immutable. The result must be fit to go through this again. */
  view?: (value: Maybe, owner: Mapping, old: Mapping) => Maybe;
  /** A verdict on a change that needs more than equality. `unknown` if only the cluster could tell. */
  allows?: (before: Maybe, after: Maybe, update: Update) => boolean | 'unknown';
  /** The minor release of Kubernetes 1 from which `allows` allows more. */
  changedIn?: number;
  /** No lock holds it. Those of earlier releases lack it, and adding it could make them stale. */
  unlocked?: boolean;
  /** Other fields that the functions above read, which a lock must therefore hold. */
  reads?: readonly string[];
  /** Its values are never shown or locked. */
  secret?: boolean;
  /** It belongs to a custom resource, whose defaults are not known and whose versions differ in shape. */
  custom?: boolean;
  /** A way out that is particular to it. */
  advice?: string;
}

export type ImmutableTable = readonly ImmutableField[];

export type Row = Omit<ImmutableField, 'type' | 'path'>;

export const get = (value: Maybe, path: string): Maybe => valueAt(value, parsePath(path));
export const both =
  (test: (body: Mapping) => boolean) =>
  (update: Update): boolean =>
    test(update.old) && test(update.new);

export const rows = (types: OneOrMore, paths: OneOrMore, row: Row = {}): ImmutableField[] => cross(types, paths, row);
