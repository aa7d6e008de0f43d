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
import type { Found } from './walk.ts';
import { isManifestPath, writtenIn } from './written.ts';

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

  private manifestsOf({ planned }: Found): TreeFile[] {
    return namesIn(planned)
      .filter(isManifestPath)
      .flatMap((name) => filesByName(this.tree).get(name) ?? []);
  }

  private inOwnFiles(found: Found, object: KubeObject | undefined, path: Path = []): Place | undefined {
    if (!found.planned || !object) return undefined;
    const files = this.manifestsOf(found).filter(({ bytes }) => bytes.includes(object.kind));
    return placeAmong(files.flatMap(writtenIn), object, path) ?? this.templateOf(found.planned, object);
  }

  private declared(found: Found): Place {
    const { parent, declaration, name } = found;
    return parent ? this.written(parent, declaration) : { file: this.manifestsOf(found)[0]?.name ?? name, line: 1 };
  }

  /** Where the object is written, or else where its application is declared. */
  private written(found: Found, object: KubeObject | undefined): Place {
    return this.inOwnFiles(found, object) ?? this.declared(found);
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
      ...near.flatMap(([holder, object]) => (holder && this.written(holder, object).file) ?? []),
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
      const own = this.inOwnFiles(found, object, path);
      const place = own ?? this.declared(found);
      if (!change || !this.earlier) return place;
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
      const likeliest = own ?? (object || !found.planned ? { file: place.file } : undefined);
      return blame(touched(found), [...clues, ...weighted], likeliest, !found.planned) ?? place;
    };
  }
}
