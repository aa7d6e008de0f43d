import { HOSTS } from '../apps/hosts.ts';
import type { Snapshot } from '../baseline/baseline.ts';
import type { Config } from '../config/schema.ts';
import { CONFIG_FILE } from '../config/settings.ts';
import { parseConfig } from '../config/validate.ts';
import { CannotRun, outOfSight } from '../errors.ts';
import { lockSnapshot, parseLock } from '../lock/format.ts';
import { toJson } from '../manifests/value.ts';
import type { Request } from '../pipeline/analyse.ts';
import { pathFrom, type TreeFile } from '../render/tree.ts';
import type { Settings } from '../rules/context.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { lockPathOf } from './locks.ts';
import { keyOf, type Plan } from './plan.ts';
import type { Repository } from './repository.ts';
import type { Found } from './walk.ts';

/** `own` is the config in the application's folder, and `added` what its declaration sets. */
export type SettingsFor = (namespace: string, own?: Config, added?: Config) => Settings;

/** A discovered application at one revision. */
export class Member {
  constructor(
    readonly found: Found,
    private readonly repository: Repository,
    private readonly settingsFor: SettingsFor,
    private readonly contestedLocks: ReadonlySet<string | undefined>,
  ) {}

  private fileAt(name: string): TreeFile | undefined {
    const folder = this.found.planned?.folder;
    return folder === undefined ? undefined : this.repository.tree.files.get(pathFrom(folder, name) ?? '');
  }

  /** Where its own lock belongs. syncguard's plugin reads the one that it is told to, whoever else does. */
  get lockPath(): string | undefined {
    const { planned } = this.found;
    const path = planned && lockPathOf(planned);
    return planned?.host.appliesInput && this.contestedLocks.has(path) ? undefined : path;
  }

  get lockFile(): TreeFile | undefined {
    return this.repository.tree.files.get(this.lockPath ?? '');
  }

  /** Says so if a lock is there that may be another application's. */
  get lockRemarks(): Finding[] {
    const { planned } = this.found;
    const name = this.repository.tree.files.get((planned && lockPathOf(planned)) ?? '')?.name;
    if (name === undefined || this.lockFile) return [];
    const message = `It was not compared with ${name}, since other applications render that folder differently.`;
    return [
      finding('not-compared', 'note', {}, message, 'Name the application with --app, and its lock with --baseline.'),
    ];
  }

  /** Equal at two revisions if nothing that bears on it differs. */
  get key(): string {
    const { plan, planned, declaration, uses, claims } = this.found;
    if (!planned)
      return JSON.stringify([
        (plan as CannotRun).message,
        toJson([declaration ?? [], uses].flat().map(({ body }) => body)),
        claims,
      ]);
    return JSON.stringify([
      keyOf(planned),
      plan instanceof CannotRun && plan.message,
      planned.host,
      planned.applier,
      planned.config,
      planned.gaps,
      this.lockFile,
      this.fileAt(CONFIG_FILE),
    ]);
  }

  get settings(): Settings {
    const { namespace = this.repository.namespace, config } = this.found.planned ?? {};
    const file = this.fileAt(CONFIG_FILE);
    return this.settingsFor(namespace, file && parseConfig(file.source()), config);
  }

  lock(): Snapshot | undefined {
    const { lockFile, found } = this;
    const source = lockFile?.source();
    return source && lockSnapshot(parseLock(source), source.name, (found.planned as Plan).namespace);
  }

  /** With no baseline yet. */
  async request(): Promise<Request> {
    const { name, plan, planned } = this.found;
    try {
      if (plan instanceof CannotRun) throw plan;
      const objects = await this.repository.workshop.objectsOf(plan);
      const host = { ...(plan.isGuardedIfLocked && this.lockFile ? HOSTS.pipe : plan.host), ...plan.applier };
      return { name, objects, host, settings: this.settings };
    } catch (error) {
      if (!(error instanceof CannotRun) || !planned?.lacksValues || error.isOutOfSight) throw error;
      throw outOfSight(`${error.message}. That may be for want of values that the repository does not hold`);
    }
  }
}
