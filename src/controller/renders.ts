import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { CannotRun } from '../errors.ts';
import { parseSource, type Source } from '../manifests/documents.ts';
import { MIB } from '../manifests/limits.ts';
import { printManifests } from '../manifests/print.ts';
import { ProgramFailed } from '../render/program.ts';
import { renderSpec, type Rendering, type SealedSpec } from '../render/renderers.ts';
import { buildStaged, type StagedSpec } from '../render/staged.ts';
import { digest } from '../render/tree.ts';

/** All builds are read in one process, and reading holds up the others. */
const MAX_OUTPUT_BYTES = 32 * MIB;

type Kept = { name: string; deflated: Buffer } | CannotRun;

/** One Kustomization's runs of kustomize and Helm. What its last review needed is kept, so equal input is not built again. */
export class Renders {
  private kept = new Map<string, Kept>();
  private used = new Map<string, Kept>();

  constructor(private readonly onBuild: () => void) {}

  /** Forgets what the review that has just ended did not use, unless it never got to a build. */
  settle(): void {
    if (this.used.size > 0) this.kept = this.used;
    this.used = new Map();
  }

  /** With `isOpenEnded`, its files do not show all that it holds, so it is always built. */
  readonly build = (spec: StagedSpec, isOpenEnded = false): Promise<Source> =>
    this.once(isOpenEnded ? undefined : spec, () => buildStaged(spec));

  /** With `again`, it is a second render of the same input, which shows what a chart makes at random. */
  async render(spec: SealedSpec, again?: 'again'): Promise<Rendering> {
    const run = async (): Promise<Source> => {
      const { sources } = await renderSpec(spec);
      return { name: sources[0]?.name ?? '', text: printManifests(sources) };
    };
    return { sources: [parseSource(await this.once([spec, again], run))] };
  }

  private async once(spec: object | undefined, run: () => Promise<Source>): Promise<Source> {
    const key = spec && digest(JSON.stringify(spec));
    const kept = (key && (this.used.get(key) ?? this.kept.get(key))) || (await this.attempt(run));
    if (key) this.used.set(key, kept);
    if (kept instanceof CannotRun) throw kept;
    return { name: kept.name, text: inflateRawSync(kept.deflated).toString() };
  }

  /** Only a program's own verdict on its input is kept as a failure. */
  private async attempt(run: () => Promise<Source>): Promise<Kept> {
    this.onBuild();
    try {
      const { name, text } = await run();
      if (text.length <= MAX_OUTPUT_BYTES)
        return { name, deflated: deflateRawSync(text, { level: 1, chunkSize: 1024 }) };
      return new CannotRun(`${name}: larger than the controller's limit of ${MAX_OUTPUT_BYTES / MIB} MiB`);
    } catch (error) {
      if (error instanceof ProgramFailed && error.exitCode !== undefined) return error;
      throw error;
    }
  }
}
