// kustomize's commonLabels go into every selector that it knows, whomever that is for.
import { groupBy, memoize } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { formatLabels, hasLabel, listLabels, NAMING_KEYS, type Label } from '../../kubernetes/labels.ts';
import { nameOf, objectId, type KubeObject } from '../../kubernetes/objects.ts';
import { isFromHelm } from '../../kubernetes/provenance.ts';
import { formatQuery, needsLabel, pinnedLabels, pins, queryOf } from '../../kubernetes/selectors/query.ts';
import { inScope, type Selector } from '../../kubernetes/selectors/selector.ts';
import { child, itemsAt, valueAt } from '../../manifests/value.ts';
import { finding, type Finding } from '../rule.ts';
import { mayBeSetByOperator } from './custom-pods.ts';
import { eachOwn, type Sight, type WiringCheck } from './sight.ts';

const REMEDY =
  "If kustomize's commonLabels put it there, use labels with includeTemplates, which leaves selectors alone.";
/** The other applications of a namespace mostly have the same value for these. */
const SHARED_KEY = /(^|\/)(env|environment|stage|part-of|project|cluster|region)$/;
const SLICES = 'EndpointSlice.discovery.k8s.io';

const commonLabels = memoize(({ objects }: Inventory): Label[] =>
  listLabels(objects[0]?.labels ?? new Map()).filter((label) => objects.every(({ labels }) => hasLabel(labels, label))),
);

const commonIn = ({ query }: Selector, inventory: Inventory): Label[] =>
  commonLabels(inventory).filter((label) => pins(query, label));

/** By the id of their Service. Those that the cluster makes name their pods. */
const handWritten = memoize((inventory: Inventory) => {
  const addressesOf = ({ body }: KubeObject): unknown[] =>
    [
      ...itemsAt(body, ['endpoints']),
      ...itemsAt(body, ['subsets']).flatMap((each) => itemsAt(each, ['addresses'])),
    ].filter((address) => child(address, 'targetRef') === undefined);
  const lists = [...inventory.ownOfType('Endpoints'), ...inventory.ownOfType(SLICES)];
  return groupBy(
    lists.filter((each) => addressesOf(each).length > 0),
    ({ type, namespace, name, labels }) =>
      objectId('Service', namespace, type === SLICES ? (labels.get('kubernetes.io/service-name') ?? '') : name),
  );
});

function checkService(selector: Selector, { inventory, baseline }: Sight): Finding[] {
  const { object, query } = selector;
  const [list] = handWritten(inventory).get(object.id) ?? [];
  const deployed = baseline?.deployed(object);
  const isGained =
    deployed &&
    !valueAt(deployed.body, ['spec', 'selector']) &&
    valueAt(deployed.body, ['spec', 'type']) !== 'ExternalName';
  if (!list && !isGained) return [];
  const isAllCommon = commonIn(selector, inventory).length === query.requirements.length;
  // A slice adds its addresses to those of the pods, which may be meant.
  if (list?.type !== 'Endpoints' && !isAllCommon) return [];
  const cost = list?.type === SLICES ? 'adds the pods that it selects to' : 'puts the pods that it selects in place of';
  const message = {
    problem: `It has the selector ${formatQuery(query)}, although its addresses are set by hand.`,
    cost: `Kubernetes ${cost} ${list ? `the addresses in ${nameOf(list)}` : 'the addresses that it has now'}.`,
  };
  return [finding('stray-selector-label', 'warning', selector, message, `Remove the selector. ${REMEDY}`)];
}

/** As commonLabels leaves them, and the labels transformer does not. */
function isInOwnSelectors(labels: readonly Label[], inventory: Inventory): boolean {
  const own = inventory.selectors.find(
    ({ object, location }) => location.role === 'controller' && inventory.owns(object),
  );
  return own !== undefined && labels.some((label) => pins(own.query, label) && !SHARED_KEY.test(label.key));
}

/** A peer or an affinity term that is for other applications' pods. */
function checkForeign(selector: Selector, { inventory, baseline, running }: Sight): Finding[] {
  const { object, query, scope } = selector;
  const common = inventory.reach(selector).length > 0 || isFromHelm(object) ? [] : commonIn(selector, inventory);
  if (common.length === 0 || running?.matching(selector, query).length) return [];
  const rest = queryOf(query.requirements.filter(({ key }) => !common.some((label) => label.key === key)));
  if (rest.requirements.some((each) => mayBeSetByOperator(each, inventory))) return [];
  const deployed = baseline?.deployedSelector(selector);
  const isNarrow = rest.requirements.some(needsLabel);
  const signs = [
    !inScope(scope, object.namespace),
    deployed?.query.key === rest.key,
    isNarrow &&
      (scope === 'any' || inventory.reach(selector, rest).length > 0 || running?.matching(selector, rest).length),
    isNarrow && isInOwnSelectors(common, inventory),
    // It would have to be both this application and another.
    common.some(({ key }) => NAMING_KEYS.includes(key)) &&
      pinnedLabels(rest).some(({ key }) => NAMING_KEYS.includes(key)),
  ];
  if (!signs.some(Boolean)) return [];
  const cost = selector.location.role === 'peer' ? 'their traffic is cut off' : 'the scheduler does not see them';
  const message = {
    problem: `The selector ${formatQuery(query)} is for pods outside the input. Yet it asks for ${formatLabels(common)}, which this application puts on all its objects.`,
    cost: `Unless those pods have that too, ${cost}.`,
  };
  return [
    finding(
      'stray-selector-label',
      'warning',
      selector,
      message,
      `${isNarrow ? 'Take it out of this selector' : "Put those pods' own label in its place"}. ${REMEDY}`,
    ),
  ];
}

export const checkCommonLabels: WiringCheck = (sight) =>
  eachOwn(sight.inventory.selectors, sight, (selector) => {
    if (selector.object.type === 'Service') return checkService(selector, sight);
    return ['peer', 'placement'].includes(selector.location.role) ? checkForeign(selector, sight) : [];
  });
