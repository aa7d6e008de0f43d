// What Flux reads from ConfigMaps and Secrets.
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { isOpaque } from '../../manifests/placeholders.ts';

const CIPHERTEXT = 'ENC[AES256_GCM,';

export const isCiphertext = (text: string): boolean => text.startsWith(CIPHERTEXT);

/** By key. A value is absent where it is encrypted. */
export function dataOf(object: KubeObject): Map<string, string | undefined> {
  const entries = (key: string): [string, string][] => [...fieldsOf(object).key(key).stringMap()];
  const decoded = (text: string): string =>
    object.type === 'Secret' && !isOpaque(text) ? Buffer.from(text, 'base64').toString() : text;
  const all = [...entries('data').map(([key, text]) => [key, decoded(text)] as const), ...entries('stringData')];
  // A generator over a SOPS file leaves ciphertext among the file's plain keys.
  return new Map(all.map(([key, text]) => [key, text.includes(CIPHERTEXT) ? undefined : text]));
}
