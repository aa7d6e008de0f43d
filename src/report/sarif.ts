import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { version } from '../../package.json';
import { shortHash } from '../kubernetes/labels.ts';
import { placeOf } from '../manifests/field.ts';
import { RULE_IDS, ruleInfo } from '../rules/catalogue.ts';
import { printJson } from './json.ts';
import { coverageOf, fileOf, locate } from './model.ts';
import type { ReportedFinding } from './schema.ts';
import { describeSubject } from './subjects.ts';
import type { Verdict } from './verdict.ts';

/** In a SARIF message, brackets make a link and braces a placeholder. */
const asText = (text: string): string => text.replace(/[\\[\]]/g, '\\$&').replace(/[{}]/g, '$&$&');

const encode = (step: string): string => encodeURIComponent(Buffer.from(step).toString());
const toUri = (file: string): string =>
  isAbsolute(file) ? pathToFileURL(file).href : file.split(/[/\\]/).map(encode).join('/');

/** An object in a cluster has no file, so its place there stands for one. */
function placeInCluster(cluster: string, { object }: ReportedFinding): string {
  return [cluster, object?.namespace, object?.kind, object?.name].filter(Boolean).join('/');
}

function toResult(finding: ReportedFinding, fileless: (finding: ReportedFinding) => string): object {
  const { rule, severity, message, remedy, patch, path } = finding;
  const subject = describeSubject(finding);
  const fingerprint = shortHash(`${rule} ${subject} ${path?.join()}`);
  // GitHub drops a result that has no location.
  const { file, line } = fileOf(finding) ?? finding.input ?? { file: fileless(finding) };
  return {
    ruleId: rule,
    ruleIndex: RULE_IDS.findIndex((id) => id === rule),
    level: severity === 'fixed' ? 'note' : severity,
    message: {
      text: asText([subject && `${subject}:`, message, remedy].filter(Boolean).join(' ') + (patch ? `\n${patch}` : '')),
    },
    locations: [
      {
        physicalLocation: { artifactLocation: { uri: toUri(file) }, region: { startLine: line ?? 1 } },
        logicalLocations: subject ? [{ fullyQualifiedName: subject, kind: 'resource' }] : undefined,
      },
    ],
    // GitHub reads only the second.
    partialFingerprints: { 'syncguard/v1': fingerprint, primaryLocationLineHash: `${fingerprint}:1` },
    properties: { severity, live: finding.live },
  };
}

export function formatSarif(verdict: Verdict): string {
  const rules = RULE_IDS.map((id) => {
    const { summary, consequence, remedy, severity } = ruleInfo(id);
    return {
      id,
      shortDescription: { text: summary },
      fullDescription: { text: `${summary} ${consequence}` },
      help: { text: remedy },
      defaultConfiguration: { level: severity },
    };
  });
  const first = verdict.results[0]?.objects[0];
  const firstFile = first ? placeOf(first.origin, []).file : 'stdin';
  const { scan } = verdict;
  const fileless = (finding: ReportedFinding): string =>
    scan ? placeInCluster(scan.cluster, finding) : (finding.application ?? firstFile);
  return printJson({
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'syncguard', version, rules } },
        results: verdict.findings.map((each) => toResult(locate(each), fileless)),
        properties: scan ? { scan } : verdict.survey && { coverage: coverageOf(verdict) },
      },
    ],
  });
}
