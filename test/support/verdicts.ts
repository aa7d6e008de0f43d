import { FIRST_INSTALL } from '../../src/baseline/baseline.ts';
import { lockSnapshot, parseLock, printLock } from '../../src/lock/format.ts';
import { updateLock } from '../../src/lock/update.ts';
import { sync } from './pipeline.ts';

/** The baseline that a committed lock of these manifests gives. */
export function lockOf(manifests, options = {}) {
  const name = 'syncguard.lock';
  const request = { ...sync(manifests, options).request, deployed: FIRST_INSTALL };
  const text = printLock(updateLock({ request, name, accepted: [], rolledOut: [] }).lock);
  return lockSnapshot(parseLock({ name, text }), name, options.namespace ?? 'default');
}

/** What the gate made of a run: `rejected`, `unknown` or `accepted`. */
export function verdictOf({ said }) {
  if ([...said('immutable-field'), ...said('immutable-selector')].length > 0) return 'rejected';
  return said('not-compared').length > 0 ? 'unknown' : 'accepted';
}
