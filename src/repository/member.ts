import { HOSTS } from '../apps/hosts.ts';
import type { Snapshot } from '../baseline/baseline.ts';
import { CONFIG_FILE, type Brought, type Declared } from '../config/settings.ts';
import { parseConfig } from '../config/validate.ts';
import { CannotRun, outOfSight } from '../errors.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { namesNamespace } from '../kubernetes/objects.ts';
import { lockSnapshot, parseLock } from '../lock/format.ts';
import { toJson } from '../manifests/value.ts';
import type { Request } from '../pipeline/analyse.ts';
import { pathFrom, type TreeFile } from '../render/tree.ts';
import type { Settings } from '../rules/context.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { isContested, lockPathOf, type LockUser, type LockUsers } from './locks.ts';
import { keyOf, type Plan } from './plan.ts';
import type { Repository } from './repository.ts';
import type { Found } from './walk.ts';

export type SettingsFor = (namespace: string, brought?: Brought) => Settings;

/** A discovered application at one revision. */
export class Member {
  private parsedLock?: Snapshot;

  constructor(
    readonly found: Found,
    private readonly repository: Repository,
    private readonly settingsFor: SettingsFor,
    private readonly lockUsers: LockUsers,
  ) {}

  private fileAt(name: string): TreeFile | undefined {
    const folder = this.found.planned?.folder;
    return folder === undefined ? undefined : this.repository.tree.files.get(pathFrom(folder, name) ?? '');
  }

  /** Where its own lock belongs. syncguard's plugin reads the one that it is told to, whoever else does. */
  get lockPath(): string | undefined {
    const { planned } = this.found;
    const path = planned && lockPathOf(planned);
    return planned?.host.appliesInput && isContested(this.lockUsers.get(path) ?? []) ? undefined : path;
  }

  get lockReading(): LockUser['reading'] {
    return this.lockUsers.get(this.lockPath)?.find(({ found }) => found === this.found)?.reading ?? 'none';
  }

  /** The other applications for which syncguard's plugin reads the lock at its path, whether or not it does for this one. */
  get lockSharers(): string[] {
    const users = this.lockUsers.get(this.lockPath) ?? [];
    return users.filter(({ found, reading }) => found !== this.found && reading !== 'none').map(({ name }) => name);
  }

  get configFile(): TreeFile | undefined {
    return this.fileAt(CONFIG_FILE);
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
      this.configFile,
    ]);
  }

  /** A HelmRelease goes by its Kustomization, and a generated Application has its ApplicationSet's namespace. */
  private get declared(): Declared | undefined {
    const { declaration, parent } = this.found;
    const object = declaration?.type === DECLARATIONS.helmRelease ? parent?.declaration : declaration;
    if (!object) return undefined;
    const written = parent?.declaration?.type === DECLARATIONS.applicationSet ? parent.declaration : object;
    const isPlaced = namesNamespace(written) || written.namespace !== this.repository.namespace;
    return { object, namespace: isPlaced ? written.namespace : undefined };
  }

  get settings(): Settings {
    const { namespace = this.repository.namespace, config } = this.found.planned ?? {};
    const file = this.configFile;
    return this.settingsFor(namespace, {
      own: file && parseConfig(file.source()),
      added: config,
      declared: this.declared,
    });
  }

  lock(): Snapshot | undefined {
    const { lockFile, found } = this;
    if (lockFile && !this.parsedLock) {
      const source = lockFile.source();
      this.parsedLock = lockSnapshot(parseLock(source), source.name, (found.planned as Plan).namespace);
    }
    return this.parsedLock;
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
