import type { KubeObject } from '../kubernetes/objects.ts';
import { joinSources, type Document } from '../manifests/documents.ts';
import { editDocument } from '../manifests/edit.ts';
import { withValue, type Value } from '../manifests/value.ts';
import type { Input } from './input.ts';

export interface EditedDocument {
  /** What the text is meant to mean. */
  value: Value;
  text: string;
}

export type EditedDocuments = ReadonlyMap<Document, EditedDocument>;

/** New text for each document that holds an object which the plan changed. */
export function applyPlan(input: Input, planned: readonly KubeObject[]): EditedDocuments {
  const wanted = new Map<Document, Value>();
  planned.forEach((object, index) => {
    if (object === input.objects[index]) return;
    const document = object.origin.document as Document;
    wanted.set(document, withValue(wanted.get(document) ?? document.value, object.origin.path, object.body) as Value);
  });
  return new Map([...wanted].map(([document, value]) => [document, { value, text: editDocument(document, value) }]));
}

export function printDocuments(input: Input, edited: EditedDocuments): string {
  return joinSources(
    input.sources.map((documents) =>
      documents.map((each) => each.lead + (edited.get(each)?.text ?? each.text)).join(''),
    ),
  );
}
