// Fields that an object may not have together.
import { flatMap, groupBy } from '../../collections.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isHook } from '../../kubernetes/sync-markers.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { isMapping, parsePath, valueAt, type Value } from '../../manifests/value.ts';
import type { Context } from '../context.ts';
import { whenRejected } from '../phrases.ts';
import { finding, type Check, type Finding } from '../rule.ts';
import { isSent } from './applied.ts';
import { STRATEGIES } from './kept-strategy.ts';

interface Conflict {
  type: string;
  /** Of the map that holds the fields. */
  path: string;
  /** The one that a report points at. */
  field: string;
  /** `get` reads a dotted path from that map. */
  holds: (get: (path: string) => Value | undefined) => boolean;
  problem: string;
  remedy: string;
  /** The API server stores it, and the kind's controller then does nothing with it. */
  isForController?: true;
}

const isSet = (value: Value | undefined): boolean => value !== undefined && value !== null && !isOpaque(value);
const isZero = (value: Value | undefined): boolean => value === 0 || value === '0%';
const isAboveZero = (value: Value | undefined): boolean =>
  (typeof value === 'number' || typeof value === 'string') && parseInt(String(value)) > 0;
const hasEntries = (value: Value | undefined): boolean => isMapping(value) && Object.keys(value).length > 0;

const DEFAULT_UNAVAILABLE: Readonly<Record<string, number>> = { 'DaemonSet.apps': 1 };

function limits(type: string, path: string, are: typeof isZero, what: string, remedy: string): Conflict {
  return {
    ...{ type, path, remedy, field: 'rollingUpdate' },
    holds: (get) =>
      (get('type') || 'RollingUpdate') === 'RollingUpdate' &&
      [get('rollingUpdate.maxSurge'), get('rollingUpdate.maxUnavailable') ?? DEFAULT_UNAVAILABLE[type]].every(are),
    problem: `${path}.rollingUpdate has both maxSurge and maxUnavailable ${what}`,
  };
}

const ROLLOUT = { type: 'Rollout.argoproj.io', isForController: true } as const;

const CONFLICTS: readonly Conflict[] = [
  ...STRATEGIES.map(({ type, path, other }): Conflict => ({
    ...{ type, path, field: 'rollingUpdate' },
    holds: (get) => get('type') === other && isMapping(get('rollingUpdate')),
    problem: `${path} has rollingUpdate beside the type ${other}`,
    remedy: "Remove rollingUpdate. In a chart's values or a kustomize patch, set it to null.",
  })),
  limits('Deployment.apps', 'spec.strategy', isZero, 'at 0', 'Raise one of them.'),
  limits('DaemonSet.apps', 'spec.updateStrategy', isZero, 'at 0', 'Raise one of them.'),
  limits(
    'DaemonSet.apps',
    'spec.updateStrategy',
    isAboveZero,
    'above 0',
    'Set one of them to 0. maxUnavailable is 1 by default.',
  ),
  {
    ...{ type: 'PodDisruptionBudget.policy', path: 'spec', field: 'maxUnavailable' },
    holds: (get) => ['minAvailable', 'maxUnavailable'].map(get).every(isSet),
    problem: 'It has both minAvailable and maxUnavailable',
    remedy: "Remove one of them. In a chart's values or a kustomize patch, set it to null.",
  },
  {
    ...{ ...ROLLOUT, path: 'spec', field: 'template' },
    // The controller takes a template with neither for an empty one.
    holds: (get) =>
      isMapping(get('workloadRef')) &&
      ['template.metadata.labels', 'template.metadata.annotations'].map(get).some(hasEntries),
    problem: 'It has spec.template beside spec.workloadRef',
    remedy: "Remove the template. If kustomize's labels or annotations make it, keep those off this Rollout.",
  },
  {
    ...{ ...ROLLOUT, path: 'spec.strategy', field: 'blueGreen' },
    holds: (get) => ['blueGreen', 'canary'].map(get).every(isMapping),
    problem: 'spec.strategy has both blueGreen and canary',
    remedy: 'Remove one of them.',
  },
];

const BY_TYPE = groupBy(CONFLICTS, ({ type }) => type);

function decide(object: KubeObject, context: Context): { conflict: Conflict; isRejected: boolean }[] {
  return flatMap(BY_TYPE.get(object.type) ?? [], (conflict) => {
    const path = parsePath(conflict.path);
    const map = valueAt(object.body, path);
    if (!map || !conflict.holds((field) => valueAt(map, parsePath(field)))) return [];
    const sent = isSent(object, context, path);
    return sent === false && !isHook(object, context.host)
      ? []
      : [{ conflict, isRejected: sent === true && !conflict.isForController }];
  });
}

export function hasRejectedConflict(object: KubeObject, context: Context): boolean {
  return decide(object, context).some(({ isRejected }) => isRejected);
}

export const checkConflicts: Check = (context) =>
  flatMap(context.inventory.objects, (object): Finding[] =>
    decide(object, context).map(({ conflict: { path, field, problem, remedy, isForController }, isRejected }) => {
      const cost = isForController
        ? 'The API server takes that, but its controller calls it invalid and rolls nothing out'
        : `The API server would reject it ${isRejected ? whenRejected(context.host) : 'if this sync applies that'}`;
      const at = { object, path: [...parsePath(path), field] };
      return finding(
        'conflicting-fields',
        isRejected ? 'error' : 'warning',
        at,
        { problem: `${problem}.`, cost: `${cost}.` },
        remedy,
      );
    }),
  );
