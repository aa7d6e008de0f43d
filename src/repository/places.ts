// Where in the repository a finding on a discovered application is.
import { blame, cluesBetween, wordsOf, type Touched } from '../apps/blame.ts';
import { placeAmong } from '../apps/source-files.ts';
import { describeChart } from '../charts/chart.ts';
import { cached, memoize, unique } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { sourceFileOf } from '../kubernetes/provenance.ts';
import type { Place } from '../manifests/field.ts';
import type { Path } from '../manifests/value.ts';
import type { Tree, TreeFile } from '../render/tree.ts';
import type { SourceFinder } from '../report/verdict.ts';
import { filesOf, type Plan } from './plan.ts';
import { isManifestPath, writtenIn } from './repository.ts';
import type { Found } from './walk.ts';

/** A new version of a chart outweighs a few words in common. */
const VERSION_WEIGHT = 5;

const filesByName = memoize((tree: Tree) => new Map([...tree.files.values()].map((file) => [file.name, file])));
const namesIn = (plan: Plan | undefined): string[] => (plan ? filesOf(plan) : []).flatMap(({ name }) => name ?? []);

export const chartsOf = (plan: Plan | undefined): string[] =>
  unique(
    (plan?.charts ?? []).map(({ files }) => describeChart(files)).map(({ name, version }) => `${name} ${version}`),
  );

export class Places {
  private readonly touched = new Map<string, Touched[]>();

  constructor(
    private readonly tree: Tree,
    private readonly earlier: Tree | undefined,
    /** The application that rendered each object which another has used. */
    private readonly holderOf: (object: KubeObject) => Found | undefined,
  ) {}

  private templateOf({ specs }: Plan, object: KubeObject): Place | undefined {
    const path = sourceFileOf(object)?.replace(/^[^/]*\//, '') ?? '';
    const file = specs.map((spec) => spec.renderer === 'chart' && spec.chart.files.get(path)?.name).find(Boolean);
    return file ? { file, line: 1 } : undefined;
  }

  /** Where the object is written, or else where its application is declared. */
  private written(found: Found, object: KubeObject | undefined, path: Path = []): Place | undefined {
    const { planned, parent, declaration } = found;
    const files = namesIn(planned)
      .filter(isManifestPath)
      .flatMap((name) => filesByName(this.tree).get(name) ?? []);
    const mayHold = ({ bytes }: TreeFile): boolean => bytes.includes(object?.kind ?? '');
    const own =
      planned &&
      object &&
      (placeAmong(files.filter(mayHold).flatMap(writtenIn), object, path) ?? this.templateOf(planned, object));
    return own ?? (parent ? this.written(parent, declaration) : { file: files[0]?.name ?? found.name, line: 1 });
  }

  private touchedOf(name: string): Touched[] {
    return cached(this.touched, name, () => {
      const [before, after] = [this.earlier, this.tree].map((tree) => tree && filesByName(tree).get(name));
      if (!after || before?.toJSON() === after.toJSON()) return [];
      return [{ name, before: before?.bytes.toString() ?? '', after: after.bytes.toString() }];
    });
  }

  /** Nearest first: its own files, its declaration's and those of what it uses, and then all that its parent rests on. */
  private filesBehind(found: Found | undefined): string[] {
    if (!found) return [];
    const holders = found.uses.map((object) => [this.holderOf(object), object] as const);
    const near = [[found.parent, found.declaration] as const, ...holders];
    return [
      ...namesIn(found.planned),
      ...found.claims.flatMap(({ name }) => (found.planned ? [] : (name ?? []))),
      ...near.flatMap(([holder, object]) => (holder && this.written(holder, object)?.file) ?? []),
      ...holders.flatMap(([holder]) => namesIn(holder?.planned)),
      ...this.filesBehind(found.parent),
    ];
  }

  /** `change` is absent for an application that is as it was. */
  finderFor(
    found: Found,
    change?: { twin?: Found; deployed?: (object: KubeObject) => KubeObject | undefined },
  ): SourceFinder {
    const touched = memoize((each: Found) => unique(this.filesBehind(each)).flatMap((name) => this.touchedOf(name)));
    return ({ object, path = [], message }) => {
      const own = this.written(found, object, path);
      if (!change || !this.earlier) return own;
      const before = chartsOf(change.twin?.planned);
      const versions = chartsOf(found.planned).flatMap((each) =>
        before.includes(each) ? [] : (each.split(' ')[1] ?? '').replace(/^v/, ''),
      );
      const weighted = change.twin
        ? versions.flatMap((each) =>
            Array<string[]>(VERSION_WEIGHT)
              .fill([each, `v${each}`])
              .flat(),
          )
        : [];
      const clues = object ? cluesBetween(change.deployed?.(object), object, path) : wordsOf(message);
      // A build that fails most likely does so for a change of its own files.
      const isOwnFirst = object || !found.planned ? own : undefined;
      return blame(touched(found), [...clues, ...weighted], isOwnFirst) ?? own;
    };
  }
}
