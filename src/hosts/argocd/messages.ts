import { groupBy } from '../../collections.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import { recreationOf } from '../../kubernetes/sync-markers.ts';
import { amendObjects } from '../../pipeline/amend.ts';
import type { Result } from '../../pipeline/run.ts';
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
    const remedy = each.remedy?.replace('--keep-selectors', 'the keepSelectors parameter');
    return `${cut(subject(each) + each.message)}${remedy && !isRepeat ? ` ${cut(remedy)}` : ''} [${each.rule}]`;
  });
  const rest = errors.slice(MAX_ERRORS);
  const names = rest.slice(0, MAX_NAMES).map(({ object, rule }) => (object ? nameOf(object) : rule));
  const more =
    rest.length > 0
      ? [`${count(rest.length, 'more error')}: ${cut(names.join(', '))}${rest.length > MAX_NAMES ? ', …' : ''}`]
      : [];
  return `syncguard refused this sync. ${[...shown, ...more].join(' | ')}\n`;
}

/** The output with each object's warnings in an annotation. They hold no line numbers, which would change with every commit. */
export function withWarnings(result: Result): string {
  const warnings = groupBy(
    result.findings.filter(({ severity }) => severity === 'warning'),
    ({ object }) => object?.origin,
  );
  return amendObjects(result, ['metadata', 'annotations', WARNINGS], (object) => {
    const own = warnings.get(object.origin);
    // Any change would break the first one's MAC, and would have the second one recreated.
    if (!own || object.encrypted || recreationOf(object, object)?.always) return undefined;
    const lines = own
      .slice(0, MAX_WARNINGS)
      .map(({ rule, message, remedy }) => `[${rule}] ${cut(message)}${remedy ? ` ${cut(remedy)}` : ''}`);
    return [...lines, ...(own.length > MAX_WARNINGS ? [`and ${own.length - MAX_WARNINGS} more`] : [])].join('\n');
  });
}
