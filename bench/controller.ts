// Usage: npm run bench:controller
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { folderWith, run } from '../test/support/cli.ts';
import { until } from '../test/support/control-plane.ts';
import { archiveOf, childrenOf, fluxCluster, guarded, pathTo } from '../test/support/flux-cluster.ts';
import { budget, deployment, NAME, object, service, toYaml } from '../test/support/manifests.ts';
import { findTool } from '../test/support/tools.ts';
import { describeMachine, report, RUNS } from './measure.ts';

const [APPS, REVISIONS] = [200, Number(process.env.BENCH_REVISIONS ?? 200)];
const names = Array.from({ length: APPS }, (_, index) => `app-${index}`);
const IDLE = { spec: { replicas: 0 } };

/** Overlays of one base, each for its own namespace. Every tenth has a collision to fix. */
function repository(base, tagOf = () => 0) {
  const component = (name) => [
    deployment(name, { [NAME]: name }, IDLE),
    service(name, { [NAME]: name }),
    budget(name, { [NAME]: name }),
  ];
  const colliding = ['left', 'right'].map((name) => [
    deployment(name, { app: 'pair' }, IDLE),
    service(name, { app: 'pair' }),
  ]);
  const overlay = (name, index) => ({
    namespace: name,
    resources: ['../base', ...(index % 10 === 0 ? ['../pair'] : [])],
    configMapGenerator: [{ name: 'own', literals: [`name=${name}`, `tag=${tagOf(index)}`] }],
  });
  return {
    'base/kustomization.yaml': 'resources: [all.yaml]\n',
    'base/all.yaml': toYaml([
      ['web', 'api', 'worker'].map(component),
      object('v1', 'ConfigMap', 'shared', { data: { base: `${base}` } }),
    ]),
    'pair/kustomization.yaml': 'resources: [all.yaml]\n',
    'pair/all.yaml': toYaml(colliding),
    ...Object.fromEntries(names.map((name, index) => [`${name}/kustomization.yaml`, toYaml(overlay(name, index))])),
  };
}

const flux = await fluxCluster({ isRelayed: false });
const { cluster } = flux;
const home = await cluster.newNamespace();
const controller = await flux.start(['--interval=86400']);
const judged = new Map();
await controller.ready();
await cluster.api.watch(pathTo('ExternalArtifact', home), (_, { metadata, status }) =>
  judged.set(metadata.name, status?.artifact?.metadata['syncguard.dev/source-revision']),
);

/** Seconds from the source's new status until every artifact is for that revision. */
async function publish(files) {
  const archive = archiveOf(files);
  const start = performance.now();
  const revision = await flux.push(home, archive);
  await until('all artifacts', () => names.every((name) => judged.get(name) === revision), 300, 20);
  return (performance.now() - start) / 1000;
}

async function bareBuilds(files) {
  const [folder, limit, start] = [folderWith(files), pLimit(availableParallelism()), performance.now()];
  await Promise.all(
    names.map((name) => limit(() => run(findTool('kustomize'), ['build'], { cwd: join(folder, name) }))),
  );
  return (performance.now() - start) / 1000;
}

/** Of the controller and its launcher together. */
const memory = (field) =>
  [controller.child.pid, ...childrenOf(controller.child.pid)]
    .map((pid) => new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1])
    .reduce((sum, kib) => sum + kib / 1024, 0);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

for (const name of names)
  await cluster.api.create(pathTo('Kustomization', home), guarded(name, await cluster.newNamespace()));
await publish(repository(0));
const limit = pLimit(4);
await Promise.all(names.map((name) => limit(() => flux.sync(home, name))));
await until('the reviews', async () => (await controller.metric('syncguard_queue_depth')) === 0);
await sleep(3000);
describeMachine();

const [ours, bare] = [[], []];
for (let round = 1; round <= RUNS; round++) {
  ours.push(await publish(repository(round)));
  bare.push(await bareBuilds(repository(round)));
}
const ratio = median(ours) / median(bare);
report(
  'a revision that changes all 200, against the bare builds',
  `${median(ours).toFixed(2)} s / ${median(bare).toFixed(2)} s = ${ratio.toFixed(2)}`,
  ratio,
  2,
);

const [times, sizes] = [[], []];
for (let revision = 1; revision <= REVISIONS; revision++) {
  times.push(await publish(repository(RUNS, (index) => Number(index < revision))));
  sizes.push(memory('VmRSS'));
}
console.log(`       a revision that changes one of them: ${median(times).toFixed(2)} s`);
const [early, late] = [sizes.slice(REVISIONS / 4, REVISIONS / 2), sizes.slice(-REVISIONS / 4)].map(median);
report(
  `memory over ${REVISIONS} revisions, last quarter against second`,
  `${late.toFixed(0)} MiB / ${early.toFixed(0)} MiB = ${(late / early).toFixed(2)}`,
  late / early,
  1.1,
);
report('200 Kustomizations, peak memory in MiB', memory('VmHWM').toFixed(0), memory('VmHWM'), 400);

// Another config has every Kustomization reviewed again, as the interval does.
const count = () =>
  Promise.all(['syncguard_builds_total', 'syncguard_review_duration_seconds_count'].map(controller.metric));
const [builds, reviews] = await count();
flux.configure({ flux: { audit: ['none/*'] } });
await until('a round of reviews', async () => (await count())[1] >= reviews + APPS);
const rebuilt = (await count())[0] - builds;
report('builds in a round of reviews with nothing changed', rebuilt, rebuilt, 0);
assert.equal(await controller.stop(), 0);
// The stand-in kubelet's watch would keep it running.
process.exit();
