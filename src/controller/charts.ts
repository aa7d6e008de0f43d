// A release's chart: the one that source-controller holds where that is the one wanted, and else a download of our own.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { packagedChartIn } from '../charts/archive.ts';
import { describeChart } from '../charts/chart.ts';
import { localChart, ready, remoteChart, type Chart } from '../charts/dependencies.ts';
import { ChartStore, type ChartReference } from '../charts/store.ts';
import { CannotRun, outOfSight } from '../errors.ts';
import { inScratch, writeFiles, type Files } from '../files.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { hasPlaceholder } from '../manifests/placeholders.ts';
import { valueAt } from '../manifests/value.ts';
import { folderOfSpec } from '../render/flux/build.ts';
import { specOf } from '../render/spec.ts';
import type { Tree } from '../render/tree.ts';
import { dataOf } from '../repository/flux/data.ts';
import type { ReleaseSpec } from '../repository/flux/release.ts';
import {
  chartOfRegistry,
  chartOfRepository,
  chartSchema,
  repositorySchema,
  withValuesFiles,
  type ChartTemplate,
  type SourceReference,
} from '../repository/flux/sources.ts';
import { artifactOf, isObserved, sourceType } from './flux-objects.ts';
import { namespaceReferredTo } from './flux-setup.ts';
import type { Inputs } from './release-inputs.ts';
import type { Run } from './run.ts';

interface Found {
  /** As it will be after this sync. */
  object: KubeObject;
  /** The deployed one, if its artifact will still be the right one. */
  current?: KubeObject;
}

/** Helm's own files for a source's credentials, so that they are in no command line. */
function helmFiles(url: string, data: ReadonlyMap<string, string | undefined>, folder: string): Files {
  const [username, password] = [data.get('username'), data.get('password')];
  const pem = (key: string): string | undefined => data.get(key) && join(folder, key);
  const entry = {
    name: 'source',
    url,
    username,
    password,
    caFile: pem('ca.crt'),
    certFile: pem('tls.crt'),
    keyFile: pem('tls.key'),
  };
  const auths = username
    ? { [url.split('/')[2] ?? '']: { auth: Buffer.from(`${username}:${password}`).toString('base64') } }
    : {};
  return {
    ...Object.fromEntries(['ca.crt', 'tls.crt', 'tls.key'].map((key) => [key, data.get(key) ?? ''])),
    'repositories.yaml': JSON.stringify({ repositories: data.size > 0 && /^https?:/.test(url) ? [entry] : [] }),
    'registry.json': data.get('.dockerconfigjson') ?? JSON.stringify({ auths }),
  };
}

export class Charts {
  constructor(
    private readonly run: Run,
    private readonly inputs: Inputs,
  ) {}

  async of(release: KubeObject, { chart, chartRef }: ReleaseSpec): Promise<Chart> {
    if (chart) {
      const namespace = namespaceReferredTo(chart.spec.sourceRef, release, this.run.setup);
      const made = this.run.lookup(sourceType('HelmChart'), namespace, `${release.namespace}-${release.name}`);
      return this.ofTemplate(chart.spec, namespace, made);
    }
    const reference = chartRef as SourceReference;
    const namespace = namespaceReferredTo(reference, release, this.run.setup);
    const { object, current } = this.find(reference, namespace);
    if (reference.kind === 'HelmChart')
      return this.ofTemplate(
        specOf(object, chartSchema),
        namespace,
        this.run.lookup(object.type, namespace, object.name),
      );
    if (current || reference.kind !== 'OCIRepository') return this.packagedBy({ object, current });
    return this.download(object, chartOfRegistry(object));
  }

  private find(reference: SourceReference, namespace: string): Found {
    const id = [sourceType(reference.kind), namespace, reference.name] as const;
    const deployed = this.run.lookup(...id);
    const object = this.inputs.inBuild(...id, deployed) ?? deployed;
    if (!object) throw outOfSight(`its source, ${nameOf(reference)}, is neither in this build nor in the cluster`);
    const placeOf = (source: KubeObject): unknown => specOf(source, repositorySchema.pick({ url: true, ref: true }));
    const isCurrent = deployed && artifactOf(deployed) && isDeepStrictEqual(placeOf(object), placeOf(deployed));
    return {
      object,
      current: isCurrent && (deployed.kind === 'ExternalArtifact' || isObserved(deployed)) ? deployed : undefined,
    };
  }

  private filesOf(source: KubeObject, current: KubeObject | undefined): Promise<Tree> {
    const artifact = artifactOf(current);
    if (!artifact) throw outOfSight(`Flux has yet to fetch what ${nameOf(source)} names`);
    return this.run.downloads.treeOf(source, artifact);
  }

  private async packagedBy({ object, current }: Found): Promise<Chart> {
    return { files: ready(packagedChartIn(await this.filesOf(object, current))), ranges: [] };
  }

  /** `made` is the deployed HelmChart, which may be for an earlier spec. */
  private async ofTemplate(template: ChartTemplate, namespace: string, made: KubeObject | undefined): Promise<Chart> {
    const { object: source, current } = this.find(template.sourceRef, namespace);
    const identityOf = ({ chart, version, sourceRef, valuesFiles }: ChartTemplate): unknown => [
      chart,
      version || '*',
      sourceRef.kind,
      sourceRef.name,
      valuesFiles,
    ];
    const isMade =
      made &&
      artifactOf(made) &&
      isObserved(made) &&
      isDeepStrictEqual(identityOf(template), identityOf(specOf(made, chartSchema)));
    const isPackaged =
      source.kind === 'HelmRepository' ||
      valueAt(made?.body, ['status', 'observedSourceArtifactRevision']) === artifactOf(current)?.revision;
    if (isMade) this.inputs.chartRevision = isPackaged ? artifactOf(made)?.revision : '';
    if (source.kind === 'HelmRepository') {
      const deployed = this.run.lookup(source.type, namespace, source.name);
      if (isMade && valueAt(deployed?.body, ['spec', 'url']) === valueAt(source.body, ['spec', 'url']))
        return this.packagedBy({ object: made, current: made });
      const chart = await this.download(source, chartOfRepository(source, template));
      return withValuesFiles(chart, chart.files, template);
    }
    const [tree, path] = [await this.filesOf(source, current), folderOfSpec({ path: template.chart })];
    // Unless it is told otherwise, Flux packages a chart again only when its version changes.
    const isByVersion =
      isMade && tree.isFolder(path) && valueAt(made.body, ['spec', 'reconcileStrategy']) !== 'Revision';
    if (isByVersion && artifactOf(made)?.revision.split('+')[0] === describeChart(tree.subtree(path)).version)
      return this.packagedBy({ object: made, current: made });
    return withValuesFiles(
      await this.withStore('', new Map(), (store) => localChart(store, tree, path)),
      tree,
      template,
    );
  }

  private async download(source: KubeObject, reference: ChartReference): Promise<Chart> {
    if (hasPlaceholder(Object.values(reference).join()))
      throw outOfSight('its chart rests on a variable that is not set yet');
    const spec = fieldsOf(source).key('spec');
    if ((spec.key('provider').string() ?? 'generic') !== 'generic' || spec.key('serviceAccountName').present)
      throw outOfSight(
        `${nameOf(source)} logs in with an identity that only Flux has, and Flux has yet to fetch this version`,
      );
    const data = new Map<string, string | undefined>();
    for (const name of ['secretRef', 'certSecretRef'].flatMap((key) => spec.key(key).key('name').string() ?? [])) {
      const secret = await this.inputs.data('Secret', source.namespace, name);
      const entries = secret ? [...dataOf(secret)] : [];
      if (!secret || entries.some(([, value]) => value === undefined))
        throw outOfSight(`Secret/${name} of ${nameOf(source)} is not in the cluster yet`);
      for (const [key, value] of entries) data.set(key, value);
      this.run.secrets.push(...entries.flatMap(([key, value]) => (key === 'password' && value) || []));
    }
    return this.withStore(reference.url, data, (store) => remoteChart(store, reference));
  }

  /** What one set of credentials has opened is kept apart from what any other has. */
  private withStore(
    url: string,
    data: ReadonlyMap<string, string | undefined>,
    work: (store: ChartStore) => Promise<Chart>,
  ): Promise<Chart> {
    return inScratch(async (scratch) => {
      await writeFiles(scratch, helmFiles(url, data, scratch));
      const env = {
        HELM_CACHE_HOME: scratch,
        HELM_REPOSITORY_CACHE: join(scratch, 'repository'),
        HELM_REPOSITORY_CONFIG: join(scratch, 'repositories.yaml'),
        HELM_REGISTRY_CONFIG: join(scratch, 'registry.json'),
        ...(data.has('ca.crt') && { SSL_CERT_FILE: join(scratch, 'ca.crt') }),
      };
      const folder = join(
        this.run.chartFolder,
        createHash('sha256')
          .update(JSON.stringify([...data]))
          .digest('hex'),
      );
      const store = new ChartStore({ folder, env, isOffline: false, isShared: true, timeoutSeconds: this.run.seconds });
      return work(store).catch((error: unknown) => {
        // Flux can have what failed to download, so that is no reason to go on without it.
        throw error instanceof CannotRun && error.isOutOfSight
          ? new CannotRun(error.message, { retryable: true })
          : error;
      });
    });
  }
}
