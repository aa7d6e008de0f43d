import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { ChartStore, type StoreOptions } from '../charts/store.ts';
import { cached, flatMap } from '../collections.ts';
import { objectsIn, toObject, type KubeObject } from '../kubernetes/objects.ts';
import { readDocuments, type Document } from '../manifests/documents.ts';
import type { Value } from '../manifests/value.ts';
import { substituted, withCommonMetadata } from '../render/flux/post-build.ts';
import { renderSpec, type Rendering, type SealedSpec } from '../render/renderers.ts';
import { keyOf, type Plan } from './plan.ts';

interface WorkshopOptions extends StoreOptions {
  /** For each `kustomize build` that is not Flux's. */
  buildFlags: readonly string[];
  onProgress?: (done: number, all: number) => void;
}

/** The objects that a controller makes of its renders. */
export function finish(renderings: readonly Rendering[], plan: Omit<Plan, 'host'>): KubeObject[] {
  const { namespace, variables, commonMetadata } = plan;
  const documents = renderings.flatMap(({ sources }) => sources.flatMap((source) => source.documents));
  const filled = flatMap(objectsIn(documents, namespace), (object) => {
    const { file, text } = object.origin.document as Document;
    const next = variables ? substituted(object, variables) : text;
    return next === text ? [object] : objectsIn(readDocuments({ name: file, text: next }), namespace);
  });
  if (plan.lastCopyWins && renderings.length > 1)
    return [...new Map(filled.map((each) => [each.generated ? each : each.id, each])).values()];
  if (!commonMetadata) return filled;
  return filled.map((each) => toObject(withCommonMetadata(each, { commonMetadata }) as Value, each.origin, namespace));
}

/** Renders for one run. Equal input is rendered once, whichever application, cluster or revision asks. */
export class Workshop {
  readonly charts: ChartStore;
  private readonly limit = pLimit(availableParallelism());
  private readonly renderings = new Map<string, Promise<Rendering>>();
  private readonly objects = new Map<string, Promise<KubeObject[]>>();
  private readonly count = { done: 0, all: 0 };

  constructor(readonly options: WorkshopOptions) {
    this.charts = new ChartStore(options);
  }

  private async run(spec: SealedSpec): Promise<Rendering> {
    const { timeoutSeconds, onProgress } = this.options;
    onProgress?.(this.count.done, ++this.count.all);
    try {
      return await this.limit(() => renderSpec({ ...spec, timeoutSeconds, store: this.charts }));
    } finally {
      onProgress?.(++this.count.done, this.count.all);
    }
  }

  render(spec: SealedSpec): Promise<Rendering> {
    return cached(this.renderings, JSON.stringify(spec), () => this.run(spec));
  }

  objectsOf(plan: Plan): Promise<KubeObject[]> {
    if (plan.obstacle) return Promise.reject(plan.obstacle);
    return cached(this.objects, keyOf(plan), async () =>
      finish(await Promise.all(plan.specs.map((spec) => this.render(spec))), plan),
    );
  }

  /** To see what differs from one render to the next. */
  async objectsAfresh(plan: Plan): Promise<KubeObject[]> {
    return finish(await Promise.all(plan.specs.map((spec) => this.run(spec))), plan);
  }
}
