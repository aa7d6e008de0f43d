import { gunzipSync } from 'node:zlib';
import { HOSTS } from '../../src/apps/hosts.ts';
import { FIRST_INSTALL } from '../../src/baseline/baseline.ts';
import { toSettings } from '../../src/config/settings.ts';
import { gateHooks } from '../../src/hosts/argocd/gate-hooks.ts';
import { sidecarSchema } from '../../src/hosts/argocd/operator.ts';
import { Repository } from '../../src/hosts/argocd/repository.ts';
import { operatorsRules, parseOperatorConfig, underOperator } from '../../src/hosts/operator.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { judge } from '../../src/pipeline/findings.ts';
import { folderWith } from './cli.ts';
import { toYaml } from './manifests.ts';

export const optionsOf = (gate) =>
  parseOperatorConfig(
    { name: 'operator.yaml', text: toYaml({ argocd: { liveGate: { image: 'gate:1', ...gate } } }) },
    'argocd',
    sidecarSchema,
  ).options.liveGate;

/** The gate of a first install, with no renderer. `config` is the operator's, and `sync` the Application's. */
export async function hooksOf(manifests, { namespace = 'shop', gate, config = {}, committed = {}, sync } = {}) {
  const objects = readObjects({ name: 'input', text: toYaml(manifests) }, namespace);
  const layers = underOperator(config, committed);
  const settings = { ...toSettings(namespace, ...layers), ...operatorsRules(config) };
  const result = judge({ name: 'shop', objects, settings, host: { ...HOSTS.argocd, sync }, deployed: FIRST_INSTALL });
  const source = { repository: new Repository(folderWith()), env: {} };
  return JSON.parse(JSON.stringify(await gateHooks(result, layers, optionsOf(gate), source)));
}

/** The payload, from the `data` of its ConfigMaps. */
export function unpack(parts) {
  return gunzipSync(Buffer.from(Object.values(Object.assign({}, ...parts)).join(''), 'base64')).toString();
}
