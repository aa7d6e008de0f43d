import { FIRST_INSTALL } from '../../src/baseline/baseline.ts';
import { toSettings } from '../../src/config/settings.ts';
import { toConfig } from '../../src/config/validate.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { readInput } from '../../src/pipeline/input.ts';
import { runPipeline } from '../../src/pipeline/run.ts';
import { formatText } from '../../src/report/text.ts';
import { fromYaml, pick, toYaml } from './manifests.ts';

/**
 * Runs the pipeline in this process. Manifests are text or objects. `baseline` may also be
 * `'first-install'`, and `config` is what syncguard.yaml would hold.
 */
export function sync(manifests, { baseline, neighbors, config = {}, namespace = 'default', ...request } = {}) {
  const text = toYaml(manifests);
  const read = (name, content) => readObjects({ name, text: toYaml(content) }, namespace);
  const result = runPipeline({
    input: readInput([{ name: 'stdin', text }], namespace),
    settings: toSettings(namespace, toConfig(config, { document: 'config', path: [] })),
    deployed:
      baseline === 'first-install'
        ? FIRST_INSTALL
        : baseline && { source: 'file', name: 'baseline', objects: read('baseline', baseline) },
    neighbors: neighbors && read('neighbors', neighbors),
    ...request,
  });
  return {
    ...result,
    unchanged: result.output === text,
    report: formatText(result),
    /** An object of the output, by `Kind/name`. */
    get: (key) => pick(fromYaml(result.output), key),
    /** The rule's findings, each as `severity Kind/name`. */
    said: (rule) =>
      result.findings
        .filter((each) => each.rule === rule)
        .map(({ severity, object }) => (object ? `${severity} ${object.kind}/${object.name}` : severity)),
  };
}
