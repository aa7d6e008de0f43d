import { withoutSchemas } from '../../charts/chart.ts';
import type { Chart } from '../../charts/dependencies.ts';
import { withoutCredentials, type ChartReference } from '../../charts/store.ts';
import { unique } from '../../collections.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { hasPlaceholder } from '../../manifests/placeholders.ts';
import { renderJson } from '../../manifests/render.ts';
import { expandGlob, isGlob } from '../go-globs.ts';
import { capabilityFlags, type Planned } from '../kustomize-plan.ts';
import { folderOf, isUnder, pathFrom, TreeFile } from '../tree.ts';
import { capabilitiesOf, type Place, type Setting } from './setting.ts';
import { expanderOf } from './variables.ts';

/** Argo CD writes a registry with no scheme, or as `oci://` with the chart's name at its end. */
export function referenceOf(source: { repoURL: string; chart?: string; targetRevision?: string }): ChartReference {
  const { repoURL, chart: name, targetRevision } = source;
  const url = /^\w+:\/\//.test(repoURL) ? repoURL : `oci://${repoURL}`;
  const place = name ? { url, name } : { url: folderOf(url), name: url.split('/').at(-1) ?? '' };
  return { ...place, version: targetRevision || '*' };
}

export async function filesNamed(name: string, here: Place, setting: Setting): Promise<TreeFile[]> {
  const [first = '', ...rest] = name.split('/');
  const other = await setting.treeOfRef(first);
  const { tree, folder, start = '' } = other ? { tree: other, folder: '', start: setting.startOfRefs } : here;
  const written = expanderOf(setting.variables)(other ? `/${rest.join('/')}` : name);
  if (/^[a-z][a-z\d+.-]*:/i.test(written))
    throw outOfSight(
      `its value file ${withoutCredentials(written).split('?')[0]} is not in the repository. Commit a copy`,
    );
  const isFromTop = written.startsWith('/');
  const whole = pathFrom(isFromTop ? '' : `${start}/${folder}`.replace(/^\//, ''), written.replace(/^\/+/, ''));
  if (whole === undefined) throw new CannotRun(`its value file ${name} is outside the repository`);
  if (!isUnder(start, whole))
    throw new CannotRun(
      `its value file ${name} is outside ${start}, which is all that manifest-generate-paths gives the plugin`,
    );
  const path = whole.slice(start === '' ? 0 : start.length + 1);
  return (isGlob(path) ? expandGlob(tree, path) : [path]).flatMap((each) => tree.files.get(each) ?? []);
}

/** A list in braces stays a list. */
const withCommasEscaped = (value: string): string =>
  /^\{.*\}$/s.test(value) ? value : value.replace(/(?<!\\),/g, '\\,');

/** `here` is where the names of value files start from. */
export async function planChart(chart: Chart, here: Place, setting: Setting): Promise<Planned> {
  const { helm = {} } = setting.sections;
  const expand = expanderOf(setting.variables);
  const find = async (name: string, isOptional = false): Promise<TreeFile[]> => {
    const files = await filesNamed(name, here, setting);
    if (files.length > 0 || isOptional) return files;
    throw new CannotRun(`its value file ${name} is not there`);
  };
  const names = helm.valueFiles ?? [];
  const found = await Promise.all(names.map((name) => find(name, helm.ignoreMissingValueFiles)));
  // A file that is named outright, or by a link, keeps its own place, though a pattern matches it too.
  const named = found.map((each, index) => !isGlob(names[index] ?? '') && each.map((file) => file.target ?? file));
  const files = found.flatMap((each, index) => named[index] || each.filter((file) => !named.flat().includes(file)));
  const inline = helm.valuesObject ? renderJson(helm.valuesObject) : helm.values;
  const fileValues = await Promise.all(
    (helm.fileParameters ?? []).map(async ({ name, path }) => [name, (await find(path))[0] as TreeFile] as const),
  );
  const flags = [
    ...(helm.parameters ?? []).map(
      ({ name, value = '', forceString }) =>
        `--set${forceString ? '-string' : ''}=${name}=${withCommasEscaped(expand(value))}`,
    ),
    ...capabilityFlags(capabilitiesOf(helm, setting)),
    ...(helm.skipCrds ? [] : ['--include-crds']),
    ...(helm.skipTests ? ['--skip-tests'] : []),
  ];
  // An Application outside Argo CD's own namespace is called namespace_name.
  const application = setting.variables.ARGOCD_APP_NAME?.replace(/^[^_]*_/, '');
  const spec = {
    chart: helm.skipSchemaValidation || flags.some(hasPlaceholder) ? withoutSchemas(chart.files) : chart.files,
    release: helm.releaseName || application || undefined,
    namespace: helm.namespace || setting.namespace,
    values: [...unique(files), ...(inline ? [TreeFile.of(inline)] : [])],
    fileValues,
    flags,
  };
  return { specs: [{ renderer: 'chart', ...spec }], charts: [chart] };
}
