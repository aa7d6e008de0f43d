import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { some } from './phrases.ts';
import { finding, type Check } from './rule.ts';

export const checkUnreadSecrets: Check = ({ inventory, baseline }) => {
  if (!baseline) return [];
  const { isAbridged, unread } = baseline.snapshot;
  const isUnread = (object: KubeObject): boolean =>
    isAbridged ? baseline.deployed(object)?.body.immutable === true : (unread?.includes(object.type) ?? false);
  const secrets = inventory.ownOfType('Secret').filter(isUnread);
  if (secrets.length === 0) return [];
  const why = isAbridged ? 'a lock holds no Secret data' : 'Secrets are read only with --read-secrets';
  const severity = !isAbridged && secrets.some(({ body }) => body.immutable === true) ? 'warning' : 'note';
  return [finding('not-compared', severity, {}, `Not compared, since ${why}: ${some(secrets, nameOf)}.`)];
};
