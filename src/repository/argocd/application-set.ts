import { groupBy } from '../../collections.ts';
import { CannotRun, resultOrFailure } from '../../errors.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { leavesOf, merged, toJson, valueAt, without, withValues, type Mapping } from '../../manifests/value.ts';
import { parseMapping } from '../../render/kustomization-file.ts';
import { generating, type Declarer } from '../plan.ts';
import { generate, kindOf, type Generation } from './generators.ts';
import { fillAll } from './templates.ts';

async function applicationsOf(set: KubeObject, generator: Mapping, generation: Generation): Promise<Mapping[]> {
  const spec = fieldsOf(set).key('spec');
  // What a generator's own template sets wins. It has to give every required field, and leaves the others empty.
  const own = valueAt(generator, [kindOf(generator), 'template']);
  const empty = leavesOf(own).flatMap(([path, leaf]) => (leaf === '' ? [path] : []));
  const template = merged(spec.key('template').mapping(), without(own, ...empty));
  const parameters = await generate(without(generator, [kindOf(generator), 'template']) as Mapping, generation);
  const filled = await fillAll({ template, patch: spec.key('templatePatch').string() }, parameters, generation.syntax);
  return filled.map(({ template: application, patch = '' }) =>
    withValues(merged(application, parseMapping({ name: 'its templatePatch', text: patch }), true), [
      { path: ['apiVersion'], value: set.apiVersion },
      { path: ['kind'], value: 'Application' },
      { path: ['metadata', 'namespace'], value: set.namespace },
    ]),
  );
}

function requireDistinct(applications: readonly Mapping[]): void {
  const byName = groupBy(applications, (each) => toJson(valueAt(each, ['metadata', 'name'])));
  for (const [name, { length }] of byName)
    if (length > 1) throw new CannotRun(`it makes ${length} Applications named ${name}, which Argo CD rejects`);
}

export const applicationSet: Declarer = {
  async plan(set, scope) {
    const spec = fieldsOf(set).key('spec');
    const syntax = {
      isGo: spec.key('goTemplate').boolean() ?? false,
      isStrict: spec.key('goTemplateOptions').strings().includes('missingkey=error'),
      workshop: scope.repository.workshop,
    };
    const generation: Generation = { syntax, scope, gaps: new Set(), files: [] };
    const results = await Promise.all(
      spec
        .each('generators[]')
        .map((each) => resultOrFailure(() => applicationsOf(set, each.mapping() ?? {}, generation))),
    );
    const failures = results.filter((each) => each instanceof CannotRun);
    const fatal = failures.length === results.length ? failures[0] : failures.find(({ isOutOfSight }) => !isOutOfSight);
    if (fatal) throw fatal;
    const applications = results.flatMap((each) => (each instanceof CannotRun ? [] : each));
    requireDistinct(applications);
    const gaps = [...generation.gaps, ...failures.map(({ message }) => message)];
    if (applications.length + gaps.length === 0) gaps.push('its generators match nothing, so it makes no Application');
    return { ...generating(applications, set.namespace, gaps), alsoReads: generation.files };
  },
};
