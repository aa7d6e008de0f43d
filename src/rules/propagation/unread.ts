// What an operator's workloads show of the templates of a resource that could not be read.
import type { Baseline } from '../../baseline/baseline.ts';
import { only, unique } from '../../collections.ts';
import { templatesOf, type Section } from '../../kubernetes/kind-facts.ts';
import type { Label, Labels } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { podAnnotationsOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import type { Context, Settings } from '../context.ts';
import { builtInFacts, factsOf } from '../kinds.ts';
import type { Destination, Guard } from './decisions.ts';
import { travels } from './keys.ts';

const entriesOf = (workload: Workload, section: Section): Labels =>
  section === 'labels' ? workload.labels : podAnnotationsOf(workload);

/** None for a label that the operator gives to pods by itself. One that does so for a kind's pools does for the kind. */
function witnessesOf(object: KubeObject, section: Section, key: string, baseline?: Baseline): readonly Workload[] {
  const facts = factsOf(object);
  const { passesOn } = (facts?.overriddenBy ? builtInFacts(facts.overriddenBy.type) : facts) ?? {};
  if (section === 'labels' && passesOn?.keys.test(key)) return [];
  return baseline?.snapshot.records?.get(object.id)?.made ?? [];
}

/** The value that all its workloads have, so that setting it changes no pod. On Pods alone, it may be a webhook's. */
export function shownValue(object: KubeObject, section: Section, key: string, baseline?: Baseline): string | undefined {
  const made = witnessesOf(object, section, key, baseline);
  if (made.every((each) => each.object.type === 'Pod')) return undefined;
  return only(unique(made.map((each) => entriesOf(each, section).get(key))));
}

/** Pods may then have it from there, which shows nothing of an earlier sync. */
function isWritten(object: KubeObject, section: Section, { key, value }: Label, settings: Settings): boolean {
  return templatesOf(object, factsOf(object, settings)).some(
    ({ metadata }) => metadata.key(section).key(key).value === value,
  );
}

/** Of the object's own keys only, since the operator gives its pods many others. */
export function shownEntries(object: KubeObject, section: Section, { effect }: Guard, context: Context): Labels {
  const { baseline, settings } = context;
  // There any edit counts, even one that leaves the pods as they are.
  if (effect === 'immutable' || effect === 'runs again') return new Map();
  return new Map(
    [...object[section].keys()].flatMap((key) => {
      const value = travels(key, object, settings) ? shownValue(object, section, key, baseline) : undefined;
      return value === undefined || isWritten(object, section, { key, value }, settings) ? [] : [[key, value]];
    }),
  );
}

/** The workloads that may have the object's entry from an earlier sync. */
export function holdersOf({ object, section }: Destination, key: string, { baseline, settings }: Context): Workload[] {
  const value = object[section].get(key) ?? '';
  const holders = witnessesOf(object, section, key, baseline).filter(
    (each) => entriesOf(each, section).get(key) === value,
  );
  return holders.length > 0 && isWritten(object, section, { key, value }, settings) ? [] : holders;
}
