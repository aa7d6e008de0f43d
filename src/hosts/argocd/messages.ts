import { groupBy } from '../../collections.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { recreationOf } from '../../kubernetes/sync-markers.ts';
import { withValue, type Mapping } from '../../manifests/value.ts';
import type { Result } from '../../pipeline/findings.ts';
import { count, plain } from '../../report/plain.ts';
import { WARNINGS } from '../../rules/annotations.ts';
import type { Finding } from '../../rules/rule.ts';

const MAX_ERRORS = 3;
const MAX_NAMES = 10;
const MAX_MESSAGE_LENGTH = 400;
const MAX_WARNINGS = 5;

function cut(text: string): string {
  return plain(text.length > MAX_MESSAGE_LENGTH ? `${text.slice(0, MAX_MESSAGE_LENGTH)}…` : text);
}

/** One line, since it is kept in the Application's status and shown behind a long prefix. */
export function formatRefusal({ findings }: Result): string {
  const errors = findings.filter(({ severity }) => severity === 'error');
  const subject = ({ object }: Finding): string => (object ? `${nameOf(object)}: ` : '');
  const shown = errors.slice(0, MAX_ERRORS).map((each, index) => {
    const isRepeat = errors.slice(index + 1, MAX_ERRORS).some(({ remedy }) => remedy === each.remedy);
    return `${cut(subject(each) + each.message)}${each.remedy && !isRepeat ? ` ${cut(each.remedy)}` : ''} [${each.rule}]`;
  });
  const rest = errors.slice(MAX_ERRORS);
  const names = rest.slice(0, MAX_NAMES).map(({ object, rule }) => (object ? nameOf(object) : rule));
  const more =
    rest.length > 0
      ? [`${count(rest.length, 'more error')}: ${cut(names.join(', '))}${rest.length > MAX_NAMES ? ', …' : ''}`]
      : [];
  return `syncguard refused this sync. ${[...shown, ...more].join(' | ')}\n`;
}

export function warningLines(warnings: readonly Finding[]): string[] {
  return warnings.map(({ rule, message, remedy }) => `[${rule}] ${cut(message)}${remedy ? ` ${cut(remedy)}` : ''}`);
}

/** The output with each object's warnings in an annotation. They hold no line numbers, which would change with every commit. */
export function withWarnings(result: Result): KubeObject[] {
  const warnings = groupBy(
    result.findings.filter(({ severity }) => severity === 'warning'),
    ({ object }) => object?.origin,
  );
  return result.objects.map((object) => {
    const own = warnings.get(object.origin);
    // Any change would break the first one's MAC, and would have the second one recreated.
    if (!own || object.encrypted || recreationOf(object, object, result.host)?.always) return object;
    const lines = warningLines(own.slice(0, MAX_WARNINGS));
    if (own.length > MAX_WARNINGS) lines.push(`and ${own.length - MAX_WARNINGS} more`);
    return {
      ...object,
      body: withValue(object.body, ['metadata', 'annotations', WARNINGS], lines.join('\n')) as Mapping,
    };
  });
}
