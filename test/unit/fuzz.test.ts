// FUZZ_RUNS lengthens the run, and FUZZ_SEED picks another.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseAllDocuments } from 'yaml';
import { CLUSTER_API_KINDS } from '../../src/cluster-api/kinds.ts';
import { NETWORK_FIELDS } from '../../src/cluster-api/network-fields.ts';
import { CannotRun } from '../../src/errors.ts';
import { OTHER_KINDS } from '../../src/kubernetes/kind-facts.ts';
import { OPERATOR_KINDS } from '../../src/kubernetes/operator-kinds.ts';
import { SELECTOR_LOCATIONS } from '../../src/kubernetes/selectors/locations.ts';
import { WORKLOAD_KINDS } from '../../src/kubernetes/workloads/kinds.ts';
import { editsOf } from '../../src/report/model.ts';
import { UPDATES } from '../cluster/fixtures/updates.ts';
import { cluster, provider, workers } from '../support/cluster-api.ts';
import { application, config, print, style } from '../support/generators.ts';
import { COMPONENT, deployment, NAME, object, SCAFFOLD } from '../support/manifests.ts';
import { mutate, mutation } from '../support/mutations.ts';
import { fixed, podsOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { RULE_CASES } from '../support/rule-cases.ts';
import { suite } from '../support/suite.ts';

const numRuns = Number(process.env.FUZZ_RUNS ?? 400);
const seed = Number(process.env.FUZZ_SEED ?? 1);
const test = suite('fuzz', { seconds: 120 + numRuns });

const nest = (path, value) =>
  path
    .split('.')
    .filter(Boolean)
    .reduceRight((inner, step) => ({ [step.replace('[]', '')]: step.endsWith('[]') ? [inner] : inner }), value);

function ofType(type, name, body, options?) {
  const [kind, ...group] = type.split('.');
  return object(group.length > 0 ? `${group.join('.')}/v1` : 'v1', kind, name, body, options);
}

function withSelector({ type, path, syntax }) {
  const selector = {
    map: SCAFFOLD,
    calico: "control-plane == 'controller-manager'",
    string: 'control-plane=controller-manager',
  }[syntax];
  const follower = ofType(type, 'a-extra', nest(path, selector ?? { matchLabels: SCAFFOLD }));
  return { input: [follower, deployment('a', SCAFFOLD), deployment('b', SCAFFOLD)] };
}

function withTemplate([type, { templates }]) {
  const body = nest(templates.at(-1).path, { metadata: { labels: { app: 'a' } } });
  const metadata = { labels: { team: 'red' }, annotations: { note: 'two\nlines\n' } };
  return { input: ofType(type, 'a', body, metadata), config: { propagate: ['*'] } };
}

function withNetwork({ type, path, syntax }) {
  const [range, host] = ['10.1.0.0/24', '10.1.0.1'];
  const forms = { host, map: { range }, hostMap: { host }, pool: { start: host, end: '10.1.0.9', subnet: range } };
  const infra = provider(type, nest(path, forms[syntax] ?? range));
  return { input: [cluster({ pods: '10.1.0.0/16', services: 'fd00::/108', infra }), infra, workers('a', { infra })] };
}

const named = (each) => ({ ...each, metadata: { ...each.metadata, name: 'a' } });
const among = (list) => fc.noBias(fc.constantFrom(...list));

/** Sound manifests to start from. They come from the tables, so a new row is fuzzed too. */
const start = fc.oneof(
  fc.record({ input: application, config }),
  among(Object.values(RULE_CASES).map(({ failing: [input, options] }) => ({ input, ...options }))),
  among(SELECTOR_LOCATIONS.map(withSelector)),
  among(
    [...WORKLOAD_KINDS, ...CLUSTER_API_KINDS, ...OTHER_KINDS, ...OPERATOR_KINDS]
      .filter(([, facts]) => facts.templates)
      .map(withTemplate),
  ),
  among(NETWORK_FIELDS.map(withNetwork)),
  among(UPDATES.map((update) => ({ input: named(update.new), baseline: named(update.old) }))),
);

const run = fc
  .record({
    start,
    style,
    asList: among([false, false, false, true]),
    mutated: among(['input', 'input', 'input', 'deployed input', 'baseline', 'both']),
    mutations: fc.array(mutation, { minLength: 1, maxLength: 3 }),
  })
  .map(({ start: { input, baseline, config }, style, asList, mutated, mutations }) => {
    const write = (manifests) => {
      const items = [manifests].flat(Infinity);
      return print(asList ? [{ apiVersion: 'v1', kind: 'List', items }] : items, style).join('');
    };
    const deployed = mutated === 'input' ? undefined : write(baseline ?? input);
    return {
      input: mutated === 'baseline' ? write(input) : mutate(write(input), mutations),
      baseline: ['baseline', 'both'].includes(mutated) ? `${mutate(deployed, mutations)}\n` : deployed,
      config,
    };
  });

// YAML takes a last CR for a line end, and this library does not.
const parses = (text) =>
  parseAllDocuments(text.replace(/\r$/, '\n'), { uniqueKeys: false, logLevel: 'silent' }).every(
    ({ errors }) => errors.length === 0,
  );

function outcomeOf({ input, ...options }) {
  let result;
  try {
    result = sync(input, options);
  } catch (error) {
    if (!(error instanceof CannotRun) || error.message.includes('This is a bug in syncguard')) throw error;
    return 'could not run';
  }
  if (result.refused) return 'refused';
  if (editsOf(result).length === 0) {
    assert.equal(result.output, input);
    return 'unchanged';
  }
  assert.ok(parses(result.output) || !parses(input), `the output does not parse:\n${result.output}`);
  assert.equal(sync(result.output, options).output, result.output, 'a second pass changes the output');
  return 'edited';
}

test('mutated manifests end in verified output, a refusal or a clean error', () => {
  const outcomes = new Set();
  fc.assert(
    fc.property(run, (each) => void outcomes.add(outcomeOf(each))),
    { numRuns, seed, includeErrorInReport: true },
  );
  // Mutations that always broke the text would test nothing but the parser.
  assert.deepEqual([...outcomes].sort(), ['could not run', 'edited', 'refused', 'unchanged']);
});

test('a scaffold selector that its template contradicts is refused for that reason', () => {
  const mistyped = deployment('a', SCAFFOLD, { pods: { 'control-plane': 'controller-manger' } });
  assert.ok(
    sync([mistyped, deployment('b', SCAFFOLD)])
      .said('template-mismatch')
      .includes('error Deployment/a'),
  );
});

test('a scaffold selector whose template holds a placeholder passes with a warning', () => {
  const result = sync(deployment('a', SCAFFOLD, { pods: { 'control-plane': '${PLANE}' } }));
  assert.ok(!result.refused && result.said('not-compared').includes('warning Deployment/a'), result.report);
});

test('a label that sets a deployed workload apart does not travel to the pods of its rival', () => {
  const web = { [COMPONENT]: 'web' };
  const shared = { [NAME]: 'shop' };
  const both = [deployment('a', shared, { pods: web }), deployment('b', shared, { labels: web })];
  const result = fixed(both, { baseline: both, config: { propagate: ['*'] } });
  assert.equal(podsOf(result, 'Deployment/b')[COMPONENT], undefined);
  assert.deepEqual(result.said('propagation'), ['warning Deployment/b']);
});
