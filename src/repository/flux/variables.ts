// A Kustomization's post-build variables, as far as the repository tells them.
import { unique } from '../../collections.ts';
import { madeFrom, type Variables } from '../../render/flux/envsubst.ts';
import type { Spec } from '../../render/flux/kustomization.ts';
import type { Tree } from '../../render/tree.ts';
import type { Plan, Scope } from '../plan.ts';
import { dataOf } from './data.ts';

/** What expressions in these files make of the variables that hold a secret. */
function secretsIn(files: Tree, variables: Variables, secrets: readonly string[]): string[] {
  const names = [...variables.values].flatMap(([name, value]) =>
    secrets.some((secret) => secret !== '' && value?.includes(secret)) ? name : [],
  );
  if (names.length === 0) return [];
  return [...files.files.values()].flatMap(({ bytes }) => madeFrom(bytes.toString(), variables, names));
}

export function variablesOf(
  { postBuild = {} }: Spec,
  namespace: string,
  files: Tree,
  scope: Pick<Scope, 'find' | 'secrets'>,
): Pick<Plan, 'variables' | 'secrets'> {
  const { substitute = {}, substituteFrom = [], substituteStrategy } = postBuild;
  const found = substituteFrom.map(({ kind, name }) => scope.find(kind, namespace, name));
  const entries = [...found.flatMap((each) => (each ? [...dataOf(each)] : [])), ...Object.entries(substitute)];
  const values = new Map(entries.map(([name, value]) => [name, value?.replaceAll('\n', '')]));
  // Whether one that is not set fails the build or is empty depends on Flux's version.
  const variables: Variables = { values, others: found.includes(undefined) ? 'open' : 'default' };
  if (values.size === 0 && variables.others !== 'open' && substituteStrategy !== 'Always') return {};
  const own = found
    .flatMap((each) => (each?.type === 'Secret' ? [...dataOf(each).values()] : []))
    .flatMap((each) => each?.replaceAll('\n', '') ?? []);
  return { variables, secrets: unique([...own, ...secretsIn(files, variables, [...own, ...scope.secrets])]) };
}

/** The variables that only the cluster can fill in. `undefined` if that may be any. */
export function openVariablesOf(own: Variables | undefined, { variables, ancestors }: Scope): string[] | undefined {
  const all = own ? [own, ...variables] : variables;
  // What applies the topmost Kustomization may be out of sight, and may give it variables.
  if ((all.length === 0 && ancestors.length === 0) || all.some(({ others }) => others === 'open')) return undefined;
  return all.flatMap(({ values }) => [...values].flatMap(([name, value]) => (value === undefined ? name : [])));
}
