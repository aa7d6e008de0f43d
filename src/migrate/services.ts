import { fieldsOf } from '../kubernetes/objects.ts';
import { SERVICE } from './kinds.ts';
import type { State } from './state.ts';
import { FIELD_MANAGER, managedFieldsOf } from './successor.ts';
import type { Task } from './task.ts';

type ServiceMove = State['services'][number];

export async function moveServices(
  { space, journal }: Task,
  selectorFor: (move: ServiceMove) => Record<string, string> | undefined,
): Promise<void> {
  for (const move of journal.state.services) {
    const wanted = selectorFor(move);
    const service = wanted && (await space.get(SERVICE, move.name));
    if (!wanted || !service) continue;
    await space.patch(SERVICE, service, (current) => {
      const selector = fieldsOf(current).at('spec.selector').stringMap();
      const surplus = [...selector.keys()].filter((key) => !Object.hasOwn(wanted, key));
      if (surplus.length === 0 && Object.entries(wanted).every(([key, value]) => selector.get(key) === value))
        return undefined;
      return { spec: { selector: { ...Object.fromEntries(surplus.map((key) => [key, null])), ...wanted } } };
    });
  }
}

/** Moving a selector made syncguard its manager, which a later server-side apply would conflict with. */
export async function restoreServiceManagers({ space, journal }: Task): Promise<void> {
  for (const { name, managedFields } of journal.state.services) {
    const service = await space.get(SERVICE, name);
    if (!service) continue;
    await space.patch(SERVICE, service, ({ body }) =>
      // A list with one empty entry is how the API server is told to clear it.
      managedFieldsOf(body).some(({ manager }) => manager === FIELD_MANAGER)
        ? { metadata: { managedFields: managedFields.length > 0 ? managedFields : [{}] } }
        : undefined,
    );
  }
}
