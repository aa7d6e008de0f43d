import { isDeepStrictEqual } from 'node:util';
import { CannotRun, ifLegible } from '../errors.ts';
import { itemOf, type Document } from './documents.ts';
import { lateMerges } from './merges.ts';
import { parseChunk } from './parse.ts';
import { spliceDocument } from './splice.ts';
import { child, formatPath, valueAt, withValue, type Value } from './value.ts';

function readsAs(document: Document, text: string, wanted: Value): boolean {
  return ifLegible(() => isDeepStrictEqual(parseChunk({ ...document, text }).value, wanted)) ?? false;
}

/** The List with each changed item edited apart from the others, as far as they can be. */
function withItemsEdited(list: Document, wanted: Value): Document {
  const [before, after] = [child(list.value, 'items'), child(wanted, 'items')];
  if (!list.itemSpans || !Array.isArray(before) || !Array.isArray(after) || before.length !== after.length) return list;
  let text = '';
  let copied = 0;
  const items = after.map((value, index) => {
    const item = value !== before[index] && itemOf(list, index);
    if (!item) return before[index] as Value;
    text += list.text.slice(copied, item.span.start) + editDocument(item, value).slice(item.padding);
    copied = item.span.end;
    return value;
  });
  const value = withValue(list.value, ['items'], items.every((item, index) => item === after[index]) ? after : items);
  return { ...list, text: text + list.text.slice(copied), value: value as Value, itemSpans: undefined };
}

/** The document's text, changed to mean `wanted`. What was changed is read again, and must mean exactly that. */
export function editDocument(original: Document, wanted: Value): string {
  const document = withItemsEdited(original, wanted);
  if (document !== original && isDeepStrictEqual(document.value, wanted)) return document.text;
  const undone = lateMerges(document).find(
    ({ path }) => !isDeepStrictEqual(valueAt(document.value, path), valueAt(wanted, path)),
  );
  if (undone)
    throw new CannotRun(
      `${document.file}:${undone.line}: ${formatPath(undone.path)} needs an edit, which kubectl would lose to the << below it. Make << the first key of its map`,
    );
  const text = spliceDocument(document, wanted);
  if (readsAs(document, text, wanted)) return text;
  throw new CannotRun(
    `${document.file}:${document.line}: this document's layout does not allow a safe edit. Pass it through kustomize or a YAML formatter first`,
  );
}
