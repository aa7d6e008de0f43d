import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { folderWith, run } from './cli.ts';
import { controlPlane } from './control-plane.ts';
import { unpack } from './gate-hooks.ts';
import { fromYaml } from './manifests.ts';
import { generate, imageBin } from './sidecar.ts';

const isGate = ({ metadata }) => metadata.name.startsWith('syncguard-gate-');

/** The sidecar's output. `config` and `gate` add to the operator's config and to its `liveGate`. */
export async function renderGate(namespace, files, { parameters, config, gate } = {}) {
  const operator = { ...config, argocd: { liveGate: { image: 'example.com/syncguard:1', ...gate } } };
  const { status, stdout, stderr } = await generate(files, { namespace, parameters, operator });
  assert.is(status, 0, stderr);
  const objects = fromYaml(stdout);
  return { hooks: objects.filter(isGate), manifests: objects.filter((each) => !isGate(each)) };
}

/** As Argo CD does, it replaces an earlier Job. */
export async function applyHooks(hooks) {
  const cluster = await controlPlane();
  for (const { metadata } of hooks.filter(({ kind }) => kind === 'Job')) {
    const path = `/apis/batch/v1/namespaces/${metadata.namespace}/jobs/${metadata.name}`;
    await cluster.api.delete(path, { propagationPolicy: 'Background' }).catch(({ status }) => assert.is(status, 404));
  }
  await cluster.apply('', hooks);
}

/** Runs the Job's command as its account, on what its volume would hold. `edit` makes that another sidecar's payload. */
export async function runGate(hooks, { edit } = {}) {
  const cluster = await controlPlane();
  const { metadata, spec } = hooks.find(({ kind }) => kind === 'Job');
  const { containers, volumes, serviceAccountName } = spec.template.spec;
  const maps = await Promise.all(
    volumes[0].projected.sources.map(({ configMap }) =>
      cluster.api.get(`/api/v1/namespaces/${metadata.namespace}/configmaps/${configMap.name}`),
    ),
  );
  const files = Object.assign({}, ...maps.map(({ data }) => data));
  const payload = unpack([files]);
  const volume = folderWith(
    edit ? { 'part-0000': gzipSync(JSON.stringify(edit(JSON.parse(payload)))).toString('base64') } : files,
  );
  const [{ command, volumeMounts, env = [] }] = containers;
  const [program, ...args] = command.map((word) => (word === volumeMounts[0].mountPath ? volume : word));
  const KUBECONFIG = cluster.kubeconfigFor({
    user: { token: await cluster.tokenOf(metadata.namespace, serviceAccountName) },
  });
  const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
  return { ...(await run(program, args, { env: { ...variables, PATH: imageBin(), KUBECONFIG } })), payload };
}

export async function preSync(namespace, files, options) {
  const rendered = await renderGate(namespace, files, options);
  await applyHooks(rendered.hooks);
  return { ...rendered, ...(await runGate(rendered.hooks, options)) };
}
