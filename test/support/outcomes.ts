import assert from 'node:assert/strict';
import { fromYaml, NAME, SCAFFOLD } from './manifests.ts';
import { reachOf } from './oracle.ts';
import { sync } from './pipeline.ts';

export const named = (name, selector = SCAFFOLD) => ({ ...selector, [NAME]: name });
export const annotated = (key, value) => ({ annotations: { [`syncguard.dev/${key}`]: value } });

export const podsOf = (result, key) => result.get(key).spec.template.metadata.labels;
export function selectorOf(result, key) {
  const { selector, podSelector } = result.get(key).spec;
  return (selector ?? podSelector).matchLabels ?? selector;
}

/** The names of what a selector of the output reaches. */
export const reached = (result, key) =>
  reachOf(fromYaml(result.output))
    .get(`default/${key}`)
    .map((id) => id.split('/')[2]);

/** A sync that passes, and whose output a second pass leaves as it is. A first install unless told otherwise. */
export function fixed(manifests, options) {
  const settings = { baseline: 'first-install', ...options };
  const result = sync(manifests, settings);
  assert.equal(result.refused, false, result.report);
  assert.equal(sync(result.output, settings).output, result.output);
  return result;
}

export function refused(manifests, options) {
  const result = sync(manifests, { baseline: 'first-install', ...options });
  assert.equal(result.refused, true, result.report);
  return result;
}
