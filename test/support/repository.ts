// GitOps repositories, and the check of them.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, isolatedEnv, syncguard, writeFiles } from './cli.ts';
import { object, toYaml } from './manifests.ts';
import { toolPath } from './tools.ts';

export const URL = 'https://git.example.com/team/fleet.git';
export const AUTHOR = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];

export const git = (cwd, ...args) =>
  execFileSync('git', [...AUTHOR, ...args], { cwd, env: isolatedEnv(), encoding: 'utf8' });

/** Manifests become YAML, and `null` removes a file. */
export function change(cwd, files) {
  for (const [name, content] of Object.entries(files))
    if (content === null) rmSync(join(cwd, name), { recursive: true });
    else writeFiles(cwd, { [name]: Buffer.isBuffer(content) ? content : toYaml(content) });
  return cwd;
}

/** A repository whose one commit holds `committed`, and whose work tree has `changed` on top. */
export function repository(committed, changed = {}) {
  const cwd = change(folderWith(), committed);
  for (const args of [
    ['init', '--quiet', '--initial-branch=main'],
    ['remote', 'add', 'origin', URL],
    ['add', '.'],
    ['commit', '--quiet', '--message', 'first'],
  ])
    git(cwd, ...args);
  return change(cwd, changed);
}

export const command = (cwd, args, env?) => syncguard(args, { cwd, env: { PATH: toolPath(), ...env } });

/** The JSON report of `check --recursive`, with its status. It is offline unless `--charts` is given. */
export async function survey(cwd, args = [], env?) {
  const offline = args.includes('--charts') ? [] : ['--offline'];
  const { status, stdout, stderr } = await command(
    cwd,
    ['check', '--recursive', '--format=json', ...offline, ...args],
    env,
  );
  if (stdout === '') throw new Error(`exit ${status}: ${stderr}`);
  const report = JSON.parse(stdout);
  const short = (name) => name.split('/').at(-1);
  return {
    ...report,
    status,
    text: stdout + stderr,
    /** The rule's findings, each as `severity application`, and then the object if there is one. */
    said: (rule) =>
      report.findings
        .filter((each) => each.rule === rule)
        .map(({ severity, application, object }) =>
          [severity, short(application), object ? `${object.kind}/${object.name}` : []].flat().join(' '),
        ),
    first: (rule) => report.findings.find((each) => each.rule === rule),
    /** Each application that was checked, as `cluster name`. */
    checked: report.applications
      .flatMap(({ cluster = '-', name, isChecked }) => (isChecked ? `${cluster} ${short(name)}` : []))
      .sort(),
  };
}

export const SINCE = ['--baseline-ref', 'HEAD'];

/** What `explain` shows of one application. */
export async function explained(cwd, app, ...args) {
  const { stdout, stderr } = await command(cwd, ['explain', '--offline', '--app', app, ...args]);
  return stdout + stderr;
}

const inFlux =
  (apiVersion, kind) =>
  (name, spec, namespace = 'flux-system') =>
    object(apiVersion, kind, name, { spec }, { namespace });
export const HERE = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };
export const fluxSource = (kind, name, spec, namespace?) =>
  inFlux('source.toolkit.fluxcd.io/v1', kind)(name, spec, namespace);
export const kustomization = (name, path, spec = {}) =>
  inFlux('kustomize.toolkit.fluxcd.io/v1', 'Kustomization')(name, { path, sourceRef: HERE, ...spec });
export const helmRelease = (name, spec = {}) =>
  inFlux('helm.toolkit.fluxcd.io/v2', 'HelmRelease')(
    name,
    { ...(!spec.chartRef && { chart: { spec: { chart: './charts/db', sourceRef: HERE } } }), ...spec },
    'data',
  );

/** What `flux bootstrap` writes, and these objects beside it. */
export const fluxCluster = (name, objects) => ({
  [`clusters/${name}/flux-system/sync.yaml`]: [
    fluxSource('GitRepository', 'flux-system', { url: URL }),
    kustomization('flux-system', `./clusters/${name}`),
  ],
  [`clusters/${name}/apps.yaml`]: objects,
});

export const application = (name, source, destination = {}) =>
  object(
    'argoproj.io/v1alpha1',
    'Application',
    name,
    {
      spec: {
        ...(Array.isArray(source)
          ? { sources: source.map((each) => ({ repoURL: URL, ...each })) }
          : { source: { repoURL: URL, ...source } }),
        destination: { server: 'https://kubernetes.default.svc', namespace: 'shop', ...destination },
      },
    },
    { namespace: 'argocd' },
  );

const TEMPLATE = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: &labels
      app: {{ .Values.label | quote }}
  template:
    metadata:
      labels: *labels
    spec:
      containers:
      - name: main
        image: example.com/{{ .Release.Name }}:{{ .Values.tag }}
`;

/** A chart whose one Deployment has the release's name, and selects on `app: LABEL`. */
export function chart(folder, { version = '1.0.0', label = 'db', more = '', files = {} } = {}) {
  const all = {
    'Chart.yaml': `apiVersion: v2\nname: db\nversion: ${version}\n${more}`,
    'values.yaml': `label: ${label}\ntag: 1\n`,
    'templates/db.yaml': TEMPLATE,
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([name, text]) => [`${folder}/${name}`, text]));
}
