import { typePlainScalar } from './scalars.ts';
import { isMapping, toJson, type Value } from './value.ts';

/** Unquoted only where every YAML dialect reads a string: it starts with a letter and is no keyword. */
function renderScalar(value: Value | undefined): string {
  const plain =
    typeof value === 'string' && /^(?![eE][-+]?\d+$)[A-Za-z][\w./-]*$/.test(value) && typePlainScalar(value) === value;
  return plain ? value : renderJson(value);
}

/** JSON that is also YAML, which forbids some characters or takes them for line breaks. */
export function renderJson(value: Value | undefined): string {
  return toJson(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff]/g, escapeUnit);
}

export function escapeUnit(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function renderFlow(value: Value | undefined): string {
  if (Array.isArray(value)) return `[${value.map(renderFlow).join(', ')}]`;
  if (!isMapping(value)) return renderScalar(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${renderScalar(key)}: ${renderFlow(item)}`)
    .join(', ')}}`;
}

/** Lines of block YAML, not indented at the top. Keys that are `undefined` are left out. */
export function renderBlock(value: Value | undefined, step = '  '): string[] {
  const nests = (item: Value | undefined): boolean =>
    typeof item === 'object' && item !== null && Object.keys(item).length > 0;
  if (!nests(value)) return [renderFlow(value)];
  if (Array.isArray(value)) {
    return value.flatMap((item) => renderBlock(item, step).map((line, index) => (index === 0 ? '- ' : '  ') + line));
  }
  return Object.entries(value as object).flatMap(([key, item]: [string, Value | undefined]) => {
    if (item === undefined) return [];
    if (!nests(item)) return [`${renderScalar(key)}: ${renderFlow(item)}`];
    return [`${renderScalar(key)}:`, ...renderBlock(item, step).map((line) => step + line)];
  });
}

/** For objects that syncguard makes itself. An input's documents are spliced, never printed. */
export function renderDocuments(values: readonly Value[]): string {
  return values.map((value) => `${renderBlock(value).join('\n')}\n`).join('---\n');
}
