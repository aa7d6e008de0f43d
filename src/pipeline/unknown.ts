import { appArgumentOf } from '../kubernetes/declarations.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { GIVE_BASELINE, some } from '../rules/phrases.ts';
import { finding, makesEdits, type Finding } from '../rules/rule.ts';
import { shellWord } from '../shell.ts';
import type { Analysis, Request } from './analyse.ts';

function withoutBaseline({ decisions }: Analysis): Finding {
  if (!decisions.some(makesEdits))
    return finding('no-baseline', 'note', {}, 'No baseline was given, so nothing was compared with what is deployed.');
  const message = {
    problem: 'No baseline was given, so everything was treated as new.',
    cost: 'If any of it is deployed, applying this output fails half-way.',
  };
  return finding('no-baseline', 'warning', {}, message, GIVE_BASELINE);
}

/** The command that writes this application's lock as its host reads it. */
export function lockCommand({ name, host }: Request, flags: string): string {
  const app = ` --app ${shellWord(appArgumentOf(name || 'NAME'))} --config operator.yaml`;
  return `"syncguard lock ${flags}${host.appliedBy === 'argocd' ? app : ''}"`;
}

function whyUnknown(object: KubeObject, { baseline, host, request }: Analysis): [cause: string, remedy?: string] {
  if (!baseline) return ['there is no baseline to say whether it is deployed', host.baselineAdvice];
  const { name } = baseline.snapshot;
  if (baseline.isUnseen(object)) return [`${name} may not be asked about it for this application`];
  if (baseline.namesakeOf(object))
    return [`${name} has it only in another namespace`, 'Name its namespace, with --namespace or in the manifest.'];
  return [
    `it is not in ${name}, which may be out of date`,
    `Update the lock with ${lockCommand(request, '--live')}, or if it is not deployed yet with ${lockCommand(request, `--new ${shellWord(nameOf(object))}`)}.`,
  ];
}

/** What needs an edit, and is not known to be deployed or new. */
export function heldAsUnknown({ steps }: Analysis): KubeObject[] {
  const held = steps.flatMap(({ harms }) => harms.filter(({ reason }) => reason === 'unknown'));
  return [...new Map(held.map(({ object }) => [object.id, object])).values()];
}

/** Nobody reads a warning in a host, so there it is an error. */
export function describeUnknown(analysis: Analysis): Finding[] {
  const { baseline, host } = analysis;
  const objects = heldAsUnknown(analysis);
  if (!baseline && objects.length === 0) return [withoutBaseline(analysis)];
  // With no baseline at all, every object has the same cause and remedy.
  return objects.slice(0, baseline ? undefined : 1).map((object) => {
    const [cause, remedy] = whyUnknown(object, analysis);
    const others = baseline || objects.length === 1 ? '' : ` The same goes for ${some(objects.slice(1), nameOf)}.`;
    const message = `It needs an edit, but ${cause}, so it is left as written.${others}`;
    return finding('no-baseline', host.baselineAdvice === undefined ? 'warning' : 'error', { object }, message, remedy);
  });
}
