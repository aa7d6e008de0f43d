// Plays a history twice, through syncguard and without it, and says what went wrong only with it.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BIN, folderWith, run } from './cli.ts';
import { controlPlane } from './control-plane.ts';
import { BROKEN_TAG, changed, manifestsOf, withComponent } from './histories.ts';
import { fromYaml, toYaml } from './manifests.ts';
import { startProxy } from './migration.ts';
import { isRolledOut, keyOf, openStage } from './stage.ts';

const plain = (manifests) => JSON.parse(JSON.stringify(manifests));
const asList = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

function partOf(manifests, { part, pick }) {
  const isIn = {
    all: () => true,
    workloads: ({ kind }) => kind !== 'Service',
    services: ({ kind }) => kind === 'Service',
    one: (_, index) => index === pick % manifests.length,
  }[part];
  return manifests.some(isIn) ? manifests.filter(isIn) : manifests;
}

class Player {
  faults = [];
  log = [];
  counts = { syncs: 0, refusals: 0, edits: 0, migrations: 0, kills: 0 };
  cwd = folderWith({ 'syncguard.yaml': 'propagate: [team]\n' });
  lockFile = join(this.cwd, 'syncguard.lock');
  /** By key, what was last applied through syncguard. */
  applied = new Map();
  /** The lock whose whole render was applied last, if it was. */
  syncedLock;
  /** Some workloads were migrated and others refused, which the control cannot follow. */
  isOver = false;

  constructor(history, bin, cluster, guarded, control) {
    Object.assign(this, { history, bin, cluster, guarded, control, usesLock: history.baseline.endsWith('lock') });
  }

  get lock() {
    return existsSync(this.lockFile) ? readFileSync(this.lockFile, 'utf8') : undefined;
  }

  start(args, manifests, KUBECONFIG = this.cluster.kubeconfig) {
    const options = { input: toYaml(manifests), cwd: this.cwd, env: { KUBECONFIG } };
    return run(process.execPath, [this.bin, ...args, '-n', this.guarded.namespace], options);
  }

  async syncguard(args, manifests) {
    const result = await this.start(args, manifests);
    this.log.push(`$ syncguard ${args.join(' ')}\n${args[0] === 'migrate' ? result.stdout : ''}${result.stderr}`);
    if (result.status > 1) this.faults.push(`syncguard ${args[0]} could not run`);
    return result;
  }

  /** Without the cluster, the user states only what is true. */
  async updateLock(manifests, { saysNew }) {
    if (this.history.baseline === 'live lock') return this.syncguard(['lock', '--live'], manifests);
    const deployed = new Map((await this.guarded.objects()).map((each) => [keyOf(each), each]));
    const isLocked = ({ kind, metadata }) =>
      this.lock.includes(`${kind}${kind === 'Service' ? '' : '.apps'}/${metadata.name}:`);
    const statements = manifests.flatMap((each) => {
      const live = deployed.get(keyOf(each));
      if (!live) return saysNew && !isLocked(each) ? ['--new', keyOf(each)] : [];
      const isDone = each.kind !== 'Service' && this.syncedLock === this.lock && isLocked(each) && isRolledOut(live);
      return isDone ? ['--rolled-out', keyOf(each)] : [];
    });
    return this.syncguard(['lock', ...statements], manifests);
  }

  async baselineFlags() {
    if (this.usesLock) return ['--baseline', 'syncguard.lock'];
    if (this.history.baseline === 'live') return ['--live'];
    const objects = this.history.baseline === 'dump' ? await this.guarded.objects() : [...this.applied.values()];
    writeFileSync(join(this.cwd, 'baseline.json'), asList(objects));
    return ['--baseline', 'baseline.json'];
  }

  /** A host with a lock renders everything and may apply a part. In the pipe, the part is the input. */
  async sync(manifests, step) {
    const part = partOf(manifests, step);
    const { status, stdout } = await this.syncguard(await this.baselineFlags(), this.usesLock ? manifests : part);
    this.counts[status === 0 ? 'syncs' : 'refusals']++;
    if (status !== 0) return;
    const output = fromYaml(stdout).filter((each) => part.some((wanted) => keyOf(wanted) === keyOf(each)));
    if (toYaml(output) !== toYaml(part)) this.counts.edits++;
    const prune = part.length === manifests.length;
    const [ours, theirs] = await Promise.all([
      this.guarded.apply(output, { prune }),
      this.control.apply(part, { prune }),
    ]);
    for (const key of ours.filter((each) => !theirs.includes(each))) this.faults.push(`${key} was rejected`);
    if (prune) this.applied.clear();
    for (const each of output) this.applied.set(keyOf(each), each);
    this.syncedLock = prune ? this.lock : undefined;
    await this.compare();
  }

  async settle() {
    await Promise.all([this.guarded.settle(), this.control.settle()]);
  }

  async compare() {
    await this.settle();
    const services = new Set((await this.guarded.objects()).map(keyOf));
    for (const name of this.guarded.emptied)
      if (services.has(`Service/${name}`) && !this.control.lacking.has(name))
        this.faults.push(`Service/${name} had no endpoints`);
    for (const stage of [this.guarded, this.control]) stage.reset();
  }

  /** Kills the migration after so many writes. Gives whether it got that far. */
  async interrupt(manifests, killAfter) {
    let writes = 0;
    const KUBECONFIG = await startProxy(this.cluster, async () => {
      if (++writes !== killAfter) return;
      running.child.kill('SIGKILL');
      await running;
    });
    const running = this.start(['migrate', '--apply'], manifests, KUBECONFIG);
    const { signal, stderr } = await running;
    this.log.push(`$ syncguard migrate --apply, to be killed after ${killAfter} writes\n${stderr}`);
    return signal === 'SIGKILL';
  }

  /** Gives whether it was carried out. Without syncguard there is no such thing, so no outage is excused, but by a stray apply. */
  async migrate(before, manifests, { killAfter, meanwhile }) {
    const { guarded, control } = this;
    const served = manifests.filter(({ kind, metadata }) => kind === 'Service' && guarded.hasOwnPods(metadata.name));
    const isKilled = killAfter !== undefined && (await this.interrupt(manifests, killAfter));
    const stray = isKilled && { apply: manifests, replace: manifests, applyOld: before }[meanwhile];
    if (stray) await guarded.apply(stray, { replace: meanwhile === 'replace' });
    if (isKilled && meanwhile === 'sync') {
      const { status, stdout } = await this.syncguard(['--live'], manifests);
      if (status === 0) await guarded.apply(fromYaml(stdout));
    }
    const resume = () => this.syncguard(['migrate', '--apply', '--timeout', '120'], manifests);
    let { status } = await resume();
    if (isKilled) this.counts.kills++;
    const states = await this.cluster.api.list(`/api/v1/namespaces/${guarded.namespace}/configmaps`);
    if (states.length > 0) this.faults.push('a migration did not finish');
    // A stray apply may have started a rollout of another workload, whose own migration must wait for that.
    if (stray && status !== 0) status = (await guarded.settle().then(resume)).status;
    if (status !== 0) {
      this.isOver = isKilled;
      return false;
    }
    this.counts.migrations++;
    await guarded.settle();
    for (const { metadata } of served) {
      if (!guarded.hasOwnPods(metadata.name)) this.faults.push(`Service/${metadata.name} was left without its pods`);
      else if (!stray && guarded.emptied.has(metadata.name))
        this.faults.push(`Service/${metadata.name} had no endpoints`);
    }
    const moved = await control.apply(manifests);
    await control.apply(
      manifests.filter((each) => !moved.includes(keyOf(each))),
      { prune: true },
    );
    await control.apply(manifests);
    await this.settle();
    for (const stage of [guarded, control]) stage.reset();
    this.applied = new Map((await guarded.objects()).map((each) => [keyOf(each), each]));
    this.syncedLock = undefined;
    return true;
  }

  async play() {
    const { isAdopted, start, steps, baseline } = this.history;
    let components = start.reduce(withComponent, []);
    const first = plain(manifestsOf(components));
    if (isAdopted) {
      await Promise.all([this.guarded.apply(first), this.control.apply(first)]);
      this.applied = new Map(first.map((each) => [keyOf(each), each]));
      await this.compare();
    }
    if (this.usesLock) await this.syncguard(['lock', isAdopted ? '--deployed' : '--first-install'], first);
    if (this.usesLock && !this.lock) return;
    await this.sync(first, { part: 'all' });
    let previous = { components, lock: this.lock };
    for (const step of steps) {
      if (this.faults.length > 0 || this.isOver) return;
      // Earlier output is taken literally, so it is no baseline for a rollout that stalls.
      if (step.change === 'stall' && baseline === 'output') continue;
      const now = { components, lock: this.lock };
      components = step.change === 'revert' ? previous.components : changed(components, step);
      const manifests = plain(manifestsOf(components));
      this.log.push(
        `== ${step.change}, sync ${step.part}${step.forgetsLock ? ', lock forgotten' : ''}\n${asList(manifests)}`,
      );
      if (step.change === 'migrate') {
        const before = plain(manifestsOf(now.components));
        await this.sync(before, { part: 'all' });
        const isReady =
          components.every(({ tag }) => tag !== BROKEN_TAG) && before.every((each) => this.applied.has(keyOf(each)));
        if (!isReady || !(await this.migrate(before, manifests, step))) components = now.components;
        // A migration is not undone by a revert.
        previous = { components, lock: this.lock };
        continue;
      }
      if (this.usesLock && step.change === 'revert') writeFileSync(this.lockFile, previous.lock);
      else if (this.usesLock && !step.forgetsLock) await this.updateLock(manifests, step);
      previous = now;
      await this.sync(manifests, step);
    }
  }
}

export async function play(history, bin = BIN) {
  const cluster = await controlPlane();
  const player = new Player(history, bin, cluster, await openStage(cluster), await openStage(cluster));
  await player.play().catch((error) => player.faults.push(error.stack));
  for (const stage of [player.guarded, player.control]) stage.stop();
  return player;
}
