// Flux decrypts, and syncguard cannot. What Flux has deployed stands in for the ciphertext where that matters.
import { CannotRun } from '../errors.ts';
import { changesBetween } from '../hosts/overlay/changes.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { fieldsOf, nameOf, toObject, type KubeObject } from '../kubernetes/objects.ts';
import {
  formatPath,
  leavesOf,
  valueAt,
  without,
  withStringsReplaced,
  withValues,
  type Value,
} from '../manifests/value.ts';
import { dataOf, isCiphertext } from '../repository/flux/data.ts';
import type { Run } from './run.ts';

const HASH = /-[a-z0-9]{10}$/;
/** The keys on the way to most edits. */
const EDITED_KEYS = ['spec', 'template', 'metadata', 'labels', 'selector', 'matchLabels'];

/** Whether SOPS takes all that is below such a key for ciphertext. */
function encrypts({ body }: KubeObject, keys: readonly unknown[]): boolean {
  const pattern = valueAt(body, ['sops', 'encrypted_regex']);
  // A repository's own expression might never end, so only a list of words is worked out.
  const words = typeof pattern === 'string' ? /^\^?\(?([\w|.-]+)\)?\$?$/.exec(pattern)?.[1]?.split('|') : undefined;
  if (!words) return true;
  const isAnchored = /^\^(\(.*\)|[^|]*)\$$/.test(pattern as string);
  return keys.some((key) => words.some((word) => (isAnchored ? key === word : String(key).includes(word))));
}

/** Flux names a generated Secret by a hash of its plain text, and this build by one of its ciphertext. */
function deployedNames(objects: readonly KubeObject[], { kustomization }: Run): Map<string, string> {
  const applied = fieldsOf(kustomization)
    .each('status.inventory.entries[].id')
    .map((id) => id.string()?.split('_') ?? []);
  const generated = objects.filter(
    (each) =>
      each.type === 'Secret' &&
      !each.encrypted &&
      HASH.test(each.name) &&
      [...dataOf(each).values()].includes(undefined),
  );
  return new Map(
    generated.flatMap(({ namespace, name }) => {
      const isIt = ([place, other = '', , kind]: string[]): boolean =>
        kind === 'Secret' &&
        place === namespace &&
        HASH.test(other) &&
        other.replace(HASH, '') === name.replace(HASH, '');
      return applied.filter(isIt).map(([, other]) => [name, other as string] as const);
    }),
  );
}

/** Flux checks no MAC, so what is plain in such an object can be edited. A HelmRelease gets its deployed values. */
function opened(object: KubeObject, run: Run): Value | undefined {
  const body = without(object.body, 'sops');
  const deployed = object.type === DECLARATIONS.helmRelease && run.lookup(object.type, object.namespace, object.name);
  if (!deployed) return body;
  const known = leavesOf(body)
    .filter(([path, text]) => isCiphertext(text) && valueAt(deployed.body, path) !== undefined)
    .map(([path]) => ({ path, value: valueAt(deployed.body, path) }));
  run.secrets.push(...known.flatMap(({ value }) => leavesOf(value).map(([, text]) => text)));
  return withValues(body, known);
}

/** The objects as Flux will have them after decrypting, as far as that is known. They keep their order. */
export function asDecrypted(objects: readonly KubeObject[], run: Run): KubeObject[] {
  const names = deployedNames(objects, run);
  return objects.map((object) => {
    const mayOpen = object.encrypted && object.type !== 'Secret' && !encrypts(object, EDITED_KEYS);
    const plain = mayOpen ? opened(object, run) : object.body;
    const body = names.size > 0 ? withStringsReplaced(plain, names) : plain;
    return body === object.body ? object : toObject(body as Value, object.origin, object.namespace);
  });
}

/** SOPS would fail on plain text where it expects ciphertext. */
export function requirePlainWhereEdited(built: readonly KubeObject[], edited: readonly KubeObject[]): void {
  for (const [index, object] of built.entries()) {
    const changes = object.encrypted ? changesBetween(object.body, edited[index]?.body) : [];
    const hidden = changes.find(({ path, value }) =>
      encrypts(object, [path, ...leavesOf(value).map(([keys]) => keys)].flat()),
    );
    if (hidden)
      throw new CannotRun(
        `${nameOf(object)} needs an edit at ${formatPath(hidden.path)}, which SOPS encrypts. Narrow its encrypted_regex`,
      );
  }
}
