import { nameOf } from '../kubernetes/objects.ts';
import { formatPlace } from '../manifests/field.ts';
import type { ReportedFinding } from './schema.ts';
import { describeApplication } from './sections.ts';

export function describeSubject(finding: ReportedFinding): string {
  const [{ object }, application] = [finding, describeApplication(finding)];
  if (!object) return application;
  return `${nameOf(object)}${object.namespace ? ` in ${object.namespace}` : ''}${application ? `, of ${application}` : ''}`;
}

/** The source file where its line is known, and else the place in the input and the source file. */
export function describePlace({ input, source }: ReportedFinding): string {
  if (source?.line !== undefined) return formatPlace(source);
  return input ? `${formatPlace(input)}${source ? ` (${source.file})` : ''}` : (source?.file ?? '');
}
