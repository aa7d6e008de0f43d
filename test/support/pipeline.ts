import { FIRST_INSTALL } from '../../src/baseline/baseline.ts';
import { toSettings } from '../../src/config/settings.ts';
import { toConfig } from '../../src/config/validate.ts';
import { readObjects, requireObjects } from '../../src/kubernetes/objects.ts';
import { parseSource } from '../../src/manifests/documents.ts';
import { printManifests } from '../../src/manifests/print.ts';
import { analyse } from '../../src/pipeline/analyse.ts';
import { conclude } from '../../src/pipeline/findings.ts';
import { formatText } from '../../src/report/text.ts';
import { verdictOf } from '../../src/report/verdict.ts';
import { fromYaml, pick, toYaml } from './manifests.ts';

export const reportOf = (result) => formatText(verdictOf([result]));

/**
 * Runs the pipeline in this process. Manifests are text or objects. `baseline` may also be
 * `'first-install'`, and `config` is what syncguard.yaml would hold.
 */
export function sync(manifests, { baseline, neighbors, config = {}, namespace = 'default', rewrites, ...more } = {}) {
  const text = toYaml(manifests);
  const read = (name, content) => readObjects({ name, text: toYaml(content) }, namespace);
  const source = parseSource({ name: 'stdin', text });
  const request = {
    name: 'the input',
    host: {},
    objects: requireObjects(source, namespace),
    settings: toSettings(namespace, toConfig(config, { document: 'config', path: [] })),
    deployed:
      baseline === 'first-install'
        ? FIRST_INSTALL
        : baseline && { source: 'file', name: 'baseline', objects: read('baseline', baseline) },
    neighbors: neighbors && read('neighbors', neighbors),
    ...more,
  };
  const result = conclude(analyse(request, rewrites));
  const output = printManifests([source], result.objects);
  return {
    ...result,
    output,
    unchanged: output === text,
    report: reportOf(result),
    /** An object of the output, by `Kind/name`. */
    get: (key) => pick(fromYaml(output), key),
    /** The rule's findings, each as `severity Kind/name`. */
    said: (rule) =>
      result.findings
        .filter((each) => each.rule === rule)
        .map(({ severity, object }) => (object ? `${severity} ${object.kind}/${object.name}` : severity)),
  };
}
