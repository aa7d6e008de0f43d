import * as assert from 'uvu/assert';
import { typeOf } from '../../src/kubernetes/api-types.ts';
import { IMMUTABLE_FIELDS } from '../../src/kubernetes/immutability/fields/index.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';
import { lockOf, verdictOf } from '../support/verdicts.ts';
import { GENERATED_UPDATES } from './fixtures/generated-updates.ts';
import { BARE_POD, edited, EXPANDABLE_CLASS, JOB, NOT_EXERCISED, UPDATES } from './fixtures/updates.ts';

const test = suite('immutable fields, against the API server');
const typeIn = ({ old }) => typeOf(old.apiVersion, old.kind);
const resources = new Map();
let cluster;
let namespace;
let kubeVersion;
let serial = 0;

async function pathOf({ apiVersion, kind, metadata }) {
  const root = `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}`;
  if (!resources.has(root)) resources.set(root, (await cluster.api.get(root)).resources);
  const { name, namespaced } = resources.get(root).find((each) => each.kind === kind && !each.name.includes('/'));
  return `${root}${namespaced ? `/namespaces/${namespace}` : ''}/${name}/${metadata.name}`;
}

/** Each applies a manifest, and gives the server's objection if it has one. */
const APPLIERS = {
  async server(manifest, isDry) {
    const path = `${await pathOf(manifest)}?fieldManager=test&force=true&fieldValidation=Strict${isDry ? '&dryRun=All' : ''}`;
    return cluster.api.call('PATCH', path, manifest, 'application/apply-patch+yaml').then(
      () => undefined,
      (error) => ([403, 422].includes(error.status) ? error.message : Promise.reject(error)),
    );
  },
  async client(manifest, isDry) {
    const flags = ['apply', '-n', namespace, '--validate=false', '-f', '-', ...(isDry ? ['--dry-run=server'] : [])];
    const { status, stderr } = await cluster.kubectl(flags, manifest);
    return status === 0 ? undefined : stderr;
  },
};

/** Deploys the old manifest, and gives the server's verdict on the new one and each baseline's. */
async function judge(update, apply = APPLIERS.server) {
  const name = { 'metadata.name': update.old.metadata.name || `update-${++serial}` };
  const [old, next] = [edited(update.old, name), edited(update.new, name)];
  const path = await pathOf(old);
  assert.is(await apply(old), undefined, `could not deploy ${update.title}`);
  if (update.status) await cluster.api.patch(`${path}/status`, { status: update.status });
  // A definition is fixed only once it is established.
  if (old.kind === 'CustomResourceDefinition')
    await until('the definition', async () =>
      (await cluster.api.get(path)).status.conditions?.some(
        ({ type, status }) => type === 'Established' && status === 'True',
      ),
    );
  const live = await cluster.api.get(path);
  const objection = await apply(next, true);
  // What "kubectl get -o yaml" prints of an object that was applied on the server's side.
  const dump = edited(live, { 'metadata.managedFields': undefined });
  const fileOf = (baseline) => sync(next, { namespace, baseline }).request.deployed;
  const against = (snapshot) => sync(next, { namespace, deployed: { ...snapshot, kubeVersion } });
  const runs = {
    manifest: against(fileOf(old)),
    live: against(fileOf(live)),
    dump: against(fileOf(dump)),
    lock: against(lockOf(old, { namespace })),
  };
  if (!update.old.metadata.name) await cluster.api.delete(path, { propagationPolicy: 'Background' });
  return { verdict: objection ? 'rejected' : 'accepted', objection, runs };
}

function disagreements({ title, row, unknown = [], blind = [], ...update }, { verdict, objection = '', runs }) {
  const said = `${update.old.kind} ${title}: the server ${verdict} it ${objection.replace(/^.*?"message"/s, '').slice(0, 160)}`;
  if (update.verdict && update.verdict !== verdict) return [said];
  return Object.entries(runs).flatMap(([baseline, run]) => {
    const expected = unknown.includes(baseline) ? 'unknown' : blind.includes(baseline) ? 'accepted' : verdict;
    const namesRow =
      !row || expected !== 'rejected' || run.findings.some(({ message }) => message.startsWith(`${row} is`));
    const agrees = verdictOf(run) === expected && run.refused === (expected === 'rejected') && namesRow;
    return agrees ? [] : [`${said}, but by the ${baseline} it is ${verdictOf(run)} ${run.findings[0]?.message ?? ''}`];
  });
}

async function agreeOn(updates, apply) {
  const [faults, verdicts] = [[], new Set()];
  for (const update of updates) {
    const outcome = await judge(update, apply);
    verdicts.add(outcome.verdict);
    faults.push(...disagreements(update, outcome));
  }
  assert.ok(faults.length === 0, faults.join('\n'));
  return [...verdicts].sort();
}

test.before(async () => {
  cluster = await controlPlane();
  ({ gitVersion: kubeVersion } = await cluster.api.get('/version'));
  namespace = await cluster.newNamespace();
  await cluster.apply(namespace, EXPANDABLE_CLASS);
});

test.after(() => cluster.api.delete(`/api/v1/namespaces/${namespace}`));

test('each row of a built-in kind has a rejected and an accepted update', () => {
  const has = (type, wanted) => UPDATES.some((update) => typeIn(update) === type && wanted(update));
  const unproven = IMMUTABLE_FIELDS.filter(
    ({ type, path }) => !has(type, ({ row }) => row === path) || !has(type, ({ verdict }) => verdict === 'accepted'),
  ).map(({ type, path }) => `${type} ${path}`);
  assert.equal(unproven, Object.keys(NOT_EXERCISED));
});

for (const type of new Set(UPDATES.map(typeIn)))
  test(`${type}: every baseline agrees with server-side apply`, () =>
    agreeOn(UPDATES.filter((update) => typeIn(update) === type)));

test('every baseline agrees with client-side apply on fields that are dropped', async () => {
  const drops = UPDATES.filter(
    ({ old, title }) => ['Job', 'Service', 'PersistentVolumeClaim'].includes(old.kind) && title.includes(':null'),
  );
  // Its record of the last apply is an annotation, which a dump shows.
  const updates = drops.map((update) => ({ ...update, blind: [] }));
  assert.equal(await agreeOn(updates, APPLIERS.client), ['accepted', 'rejected']);
});

for (const [name, updates] of GENERATED_UPDATES)
  test(`generated ${name}: every baseline agrees with the dry run`, async () => {
    assert.equal(await agreeOn(updates), ['accepted', 'rejected']);
  });

/** Creates the object as client-side apply does when a webhook changes it on the way in. */
async function createMutated(manifest, changes) {
  const record = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(manifest) };
  const body = edited(manifest, { ...changes, 'metadata.annotations': record });
  return cluster.api.create((await pathOf(manifest)).replace(/\/[^/]+$/, ''), body);
}

for (const [base, spec] of [
  [JOB, 'spec.template.spec'],
  [BARE_POD, 'spec'],
])
  test(`${base.kind}: what a webhook added is not taken for a change`, async () => {
    const main = { name: 'main', image: 'shop:1', env: [{ name: 'A', value: 'a' }], resources: {} };
    const manifest = edited(base, { 'metadata.name': 'injected', [`${spec}.containers`]: [main] });
    const live = await createMutated(manifest, {
      [`${spec}.containers`]: [
        { name: 'proxy', image: 'proxy:1' },
        { ...main, env: [...main.env, { name: 'REGION', value: 'north' }], resources: { limits: { cpu: '1' } } },
      ],
      [`${spec}.volumes`]: [{ name: 'identity', emptyDir: {} }],
    });
    for (const [changes, verdict] of [
      [{ 'metadata.labels.team': 'a' }, 'accepted'],
      [{ [`${spec}.containers.0.env`]: [] }, 'rejected'],
    ]) {
      const next = edited(manifest, changes);
      assert.is((await APPLIERS.client(next, true)) ? 'rejected' : 'accepted', verdict);
      assert.is(verdictOf(sync(next, { namespace, baseline: live })), verdict);
    }
  });

test('an image that a webhook rewrote is not compared, since the webhook may do so again', async () => {
  const manifest = edited(JOB, { 'metadata.name': 'mirrored' });
  const image = 'spec.template.spec.containers.0.image';
  const live = await createMutated(manifest, { [image]: 'mirror.example.com/shop:1' });
  assert.is(verdictOf(sync(manifest, { namespace, baseline: live })), 'unknown');
  assert.is(verdictOf(sync(edited(manifest, { [image]: 'shop:2' }), { namespace, baseline: live })), 'rejected');
});
