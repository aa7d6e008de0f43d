import { LOCK_FILE } from '../apps/baselines.ts';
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
  ) {}

  private fileAt(name: string): TreeFile | undefined {
    const folder = this.found.planned?.folder;
    return folder === undefined ? undefined : this.repository.tree.files.get(pathFrom(folder, name) ?? '');
  }

  get lockFile(): TreeFile | undefined {
    return this.fileAt(this.found.planned?.lock ?? LOCK_FILE);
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
      planned.host,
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
      const host = plan.isGuardedIfLocked && this.lockFile ? HOSTS.pipe : plan.host;
      return { name, objects, host, settings: this.settings };
    } catch (error) {
      if (!(error instanceof CannotRun) || !planned?.lacksValues || error.isOutOfSight) throw error;
      throw outOfSight(`${error.message}. That may be for want of values that the repository does not hold`);
    }
  }
}
