import { append } from '../../collections.ts';
import { formatLabels, hasLabel, withLabels, type Label, type Labels } from '../../kubernetes/labels.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import { matches, narrowed, pins } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Context } from '../context.ts';
import { METADATA_LABELS, setLabel, type Edit } from '../rule.ts';
import { mayNarrow } from './exemptions.ts';

const EVERYWHERE = '*';

const slot = (namespace: string, label: Label): string => `${namespace} ${formatLabels([label])}`;
const slotsSeenBy = ({ scope }: Selector, label: Label): string[] =>
  (scope === 'any' ? [EVERYWHERE] : scope).map((namespace) => slot(namespace, label));
const slotsOf = ({ object }: Labelled, label: Label): string[] =>
  [EVERYWHERE, object.namespace].map((namespace) => slot(namespace, label));

/** Hands out labels to Services, so that no monitor gains a Service through a label that was meant for another. */
export class ServiceLabels {
  private readonly planned = new Map<Labelled, Labels>();
  /** By namespace and label: the Services that were given it, and the monitors that were narrowed by it. */
  private readonly bearers = new Map<string, Labelled[]>();
  private readonly monitors = new Map<string, Selector[]>();

  constructor(private readonly context: Context) {}

  /** Whether the label would narrow the monitor to just these Services, and change no other selector's reach. */
  setsApart(selector: Selector, services: readonly Labelled[], label: Label): boolean {
    const wanted = new Set(services);
    const reached = [
      this.context.inventory.selectedBy(selector, narrowed(selector.query, [label])),
      ...slotsSeenBy(selector, label).map((each) => this.bearers.get(each) ?? []),
    ];
    return (
      !pins(selector.query, label) &&
      reached.every((some) => some.every((each) => wanted.has(each) || !matches(selector.query, each.labels))) &&
      services.every((service) => this.canCarry(service, label))
    );
  }

  give(selector: Selector, services: readonly Labelled[], label: Label): Edit[] {
    for (const each of slotsSeenBy(selector, label)) append(this.monitors, each, selector);
    const lacking = services.filter((service) => !hasLabel(this.labelsOf(service), label));
    for (const service of lacking) {
      this.planned.set(service, withLabels(this.labelsOf(service), [label]));
      for (const each of slotsOf(service, label)) append(this.bearers, each, service);
    }
    return lacking.map(({ object }) => setLabel(object, METADATA_LABELS, label));
  }

  private labelsOf(service: Labelled): Labels {
    return this.planned.get(service) ?? service.labels;
  }

  private canCarry(service: Labelled, label: Label): boolean {
    const { inventory } = this.context;
    const { object } = service;
    const labels = this.labelsOf(service);
    if (labels.has(label.key)) return hasLabel(labels, label);
    return (
      inventory.owns(object) &&
      !object.encrypted &&
      mayNarrow(object, this.context) &&
      inventory.selectorsOver('services').affected(labels, withLabels(labels, [label]), object.namespace).length ===
        0 &&
      !slotsOf(service, label).some((each) => this.monitors.get(each)?.some(({ query }) => matches(query, labels)))
    );
  }
}
