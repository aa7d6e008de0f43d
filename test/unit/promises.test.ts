import fc from 'fast-check';
import assert from 'node:assert/strict';
import { syncguard } from '../support/cli.ts';
import { application, config, history, idOf, print, style } from '../support/generators.ts';
import { fromYaml, toYaml } from '../support/manifests.ts';
import { podLabels, reachOf } from '../support/oracle.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('promises');

// For a longer search: PROPERTY_RUNS=5000 PROPERTY_SEED=2
const numRuns = Number(process.env.PROPERTY_RUNS ?? 30);
const seed = Number(process.env.PROPERTY_SEED ?? 1);
const property = (title, ...parts) => test(title, () => fc.assert(fc.property(...parts), { numRuns, seed }));

const byId = (objects) => new Map(objects.map((each) => [idOf(each), each]));
const renames = (objects) => objects.some(({ metadata }) => metadata.annotations['syncguard.dev/name']);
const passes = (manifests, options) => {
  const result = sync(manifests, options);
  fc.pre(!result.refused);
  return result;
};

function leaves(value, path = '') {
  if (typeof value !== 'object') return [`${path}=${JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([key, each]) => leaves(each, `${path}/${key}`));
}

function isSubsequence(text, longer) {
  let found = 0;
  for (const character of longer) if (character === text[found]) found++;
  return found === text.length;
}

/** Syncs each input in turn. An output is the next baseline, and a refusal deploys nothing. */
function* series(inputs, config, deployed) {
  for (const input of inputs) {
    const options = { config, baseline: deployed ?? 'first-install' };
    const result = sync(input, options);
    if (result.refused) continue;
    const output = fromYaml(result.output);
    yield { input, deployed: deployed ?? [], output, result, options };
    deployed = output;
  }
}
const syncs = fc
  .tuple(history, config, fc.boolean())
  .map(([inputs, config, isLegacy]) => [inputs, config, isLegacy ? inputs[0] : undefined]);

property('the output is the input with labels added', application, config, style, (objects, config, style) => {
  fc.pre(!renames(objects));
  const texts = print(objects, style);
  const { output } = passes(texts.join(''), { config });
  const after = fromYaml(output);
  assert.deepEqual(after.map(idOf), objects.map(idOf));
  assert.ok(isSubsequence(texts.join('').replaceAll('{}', ''), output), 'text was lost');
  objects.forEach((before, index) => {
    const [old, now] = [leaves(before), leaves(after[index])];
    for (const leaf of old) assert.ok(now.includes(leaf), `${leaf} was lost`);
    const added = now.filter((leaf) => !old.includes(leaf));
    for (const leaf of added) assert.match(leaf, /\/(labels|annotations|matchLabels|matchExpressions|selector)\//);
    if (added.length === 0) assert.ok(output.includes(texts[index]), `${idOf(before)} was reformatted`);
  });
});

property('no selector gains pods, or loses all that it had', application, config, (objects, config) => {
  fc.pre(!renames(objects));
  const now = reachOf(fromYaml(passes(objects, { config }).output));
  for (const [id, before] of reachOf(objects)) {
    for (const target of now.get(id)) assert.ok(before.includes(target), `${id} gained ${target}`);
    assert.equal(now.get(id).length > 0, before.length > 0, `${id} lost its pods`);
  }
});

property('no deployed selector changes, and no Service loses its pods', syncs, (each) => {
  for (const { input, deployed, output } of series(...each)) {
    const running = byId(deployed);
    for (const object of output.filter((each) => podLabels(each) && running.has(idOf(each))))
      assert.deepEqual(object.spec.selector, running.get(idOf(object)).spec.selector);
    const lasting = (objects, id) => {
      const oldPods = reachOf(objects, deployed).get(id);
      return reachOf(objects)
        .get(id)
        .filter((target) => oldPods.includes(target));
    };
    for (const id of input.filter(({ kind }) => kind === 'Service').map(idOf))
      if (running.has(id) && lasting(input, id).length > 0) assert.notDeepEqual(lasting(output, id), [], id);
  }
});

test('a refusal prints no manifests', async () => {
  const refusals = fc.sample(
    application.filter((objects) => sync(objects).refused),
    { numRuns: 3, seed },
  );
  for (const objects of refusals) {
    const { status, stdout } = await syncguard([], { input: toYaml(objects) });
    assert.deepEqual([status, stdout], [1, '']);
  }
});

property('a collision is fixed or reported', syncs, (each) => {
  for (const { output, result } of series(...each)) {
    const [reach, objects] = [reachOf(output), byId(output)];
    const reported = result.findings
      .filter(({ rule, severity }) => rule === 'selector-collision' && severity !== 'note')
      .map(({ object }) => idOf(object.body));
    for (const object of output.filter((each) => podLabels(each) && each.spec.selector)) {
      const groupOf = (each) => (each.kind === 'StatefulSet' && each.spec.serviceName) || idOf(each);
      const collides = reach.get(idOf(object)).some((id) => groupOf(objects.get(id)) !== groupOf(object));
      if (collides && !object.metadata.annotations['syncguard.dev/ignore'])
        assert.ok(reported.includes(idOf(object)), idOf(object));
    }
  }
});

property('a second pass changes nothing', application, config, style, (objects, config, style) => {
  const { output } = passes(print(objects, style).join(''), { config });
  const again = sync(output, { config });
  assert.equal(again.output, output);
  assert.equal(again.refused, false, again.report);
});

property('a second pass changes nothing, given a baseline', syncs, (each) => {
  for (const { result, options } of series(...each)) {
    const again = sync(result.output, options);
    assert.equal(again.output, result.output);
    assert.equal(again.refused, false, again.report);
  }
});

property('a first install is synced again as it is', application, config, (objects, config) => {
  const { output } = passes(objects, { config, baseline: 'first-install' });
  const again = sync(objects, { config, baseline: output });
  assert.equal(again.refused, false, again.report);
  assert.deepEqual(fromYaml(again.output), fromYaml(output));
});

property('a fix is complete after two syncs', application, config, (objects, config) => {
  const first = passes(objects, { config, baseline: objects });
  const second = sync(objects, { config, baseline: first.output });
  const third = sync(objects, { config, baseline: second.output });
  assert.equal(second.refused || third.refused, false, third.report);
  assert.deepEqual(fromYaml(third.output), fromYaml(second.output));
});

property('the order of the documents does not affect the edits', syncs, fc.nat(), (each, turn) => {
  for (const { input, deployed, output, options } of series(...each)) {
    const cut = turn % input.length;
    const shuffled = [...input.slice(cut), ...input.slice(0, cut)].reverse();
    const baseline = deployed.length > 0 ? toYaml(deployed.toReversed()) : options.baseline;
    assert.deepEqual(byId(fromYaml(sync(shuffled, { ...options, baseline }).output)), byId(output));
  }
});
