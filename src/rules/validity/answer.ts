import type { KubeObject } from '../../kubernetes/objects.ts';

export type RefusalCause =
  | 'no-kind'
  | 'no-namespace'
  /** The user may not ask. */
  | 'forbidden'
  /** It could not be decoded. */
  | 'malformed'
  /** By the server's own validation, or a CRD's. */
  | 'invalid'
  /** An address, a port or a quota is in use. */
  | 'taken'
  /** By admission, or for any other reason. */
  | 'denied'
  | 'webhook-failed'
  | 'no-dry-run'
  | 'no-answer';

export interface Refusal {
  cause: RefusalCause;
  /** The server's own words, which may hold a Secret's values. */
  message: string;
  /** Whom the server took us for, if it says so. */
  user?: string;
  /** The object that the denying policy takes its parameters from, if its binding may be read. */
  parameter?: string;
}

/** What the API server said to the dry run of one object. */
export type Answer = { object: KubeObject } & (
  | { outcome: 'skipped' }
  | { outcome: 'not-sent'; why: 'encrypted' | 'placeholder' | 'not-stored' }
  /** `live` is absent for a new object. `stored` is what the server would hold, and absent where that is not looked at. */
  | { outcome: 'accepted'; live?: KubeObject; stored?: KubeObject; warnings?: readonly string[] }
  /** The update was refused, and its host then deletes and creates it. */
  | { outcome: 'recreated'; refusal: Refusal; marker?: string; live: KubeObject }
  /** `isAnew` if the host first deletes the one that is there. */
  | { outcome: 'refused'; refusal: Refusal; isAnew?: boolean; mayBeUnsent?: boolean }
);

export type Refused = Extract<Answer, { outcome: 'refused' }>;
export type Accepted = Extract<Answer, { outcome: 'accepted' }>;
