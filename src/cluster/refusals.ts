import type { Refusal, RefusalCause } from '../rules/validity/answer.ts';
import { ApiError } from './api-error.ts';

/** One status stands for several causes, which only the server's words tell apart. The first row that fits counts. */
const CAUSES: readonly [statuses: readonly number[], words: RegExp, cause: RefusalCause][] = [
  [[400], /^admission webhook "[^"]*" does not support dry run/, 'no-dry-run'],
  [[], /^admission webhook "[^"]*" denied the request/, 'denied'],
  [[500], /^Internal error occurred: failed calling webhook/, 'webhook-failed'],
  [
    [403],
    /^[^:]*(".*")? is forbidden: (User ".*" cannot \w+ resource|user ".*" .*is attempting to grant RBAC)/s,
    'forbidden',
  ],
  [[404], /^namespaces "[^"]*" not found/, 'no-namespace'],
  [[403, 422], /is forbidden: exceeded quota|is already allocated/, 'taken'],
  [[422], /^\S* "[^"]*" is invalid: patch: /, 'malformed'],
  [[422], /^\S* "[^"]*" is invalid/, 'invalid'],
  [
    [400, 500],
    /cannot be handled as|^failed to create typed patch object|^error decoding|^json: cannot unmarshal|^illegal base64|^quantities must|^unable to parse|field not declared in schema/,
    'malformed',
  ],
  [[409], /^Operation cannot be fulfilled/, 'no-answer'],
  [[408, 429, 500, 502, 503, 504], /^/, 'no-answer'],
];

/** For a patch that it cannot decode, the server quotes the whole object, with all that the live one holds. */
const PATCHED_OBJECT = /( is invalid: patch: )Invalid value: "[^"\\]*(?:\\.[^"\\]*)*": /;

/** What the server replied to a request. `undefined` for an error that is not about the object. */
export function refusalIn(error: unknown): (Refusal & { status: number }) | undefined {
  if (!(error instanceof ApiError)) return undefined;
  const { status } = error;
  if (status < 400 || status === 401) return undefined;
  const message = error.said.replace(PATCHED_OBJECT, '$1');
  const [, , cause = 'denied'] =
    CAUSES.find(([statuses, words]) => (statuses.length === 0 || statuses.includes(status)) && words.test(message)) ??
    [];
  return { status, cause, message, user: / is forbidden: user "([^"]*)"/i.exec(message)?.[1] };
}
