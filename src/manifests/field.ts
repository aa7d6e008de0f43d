import { flatMap } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import type { Document } from './documents.ts';
import { isOpaque } from './placeholders.ts';
import { lineOf } from './positions.ts';
import { child, formatPath, isMapping, parsePath, type Mapping, type Path, type Value } from './value.ts';

/** Where an object was read: a place in a document, or a name such as `the cluster`. */
export interface Origin {
  document: Document | string;
  /** From the document's root to the object: empty unless it is in a List. */
  path: Path;
  /** The API server leaves these out of the items of a typed list, such as a DeploymentList. */
  implied?: { kind: string; apiVersion?: string };
}

export interface Place {
  file: string;
  line?: number;
}

export function placeOf(origin: Origin, path: Path): Place {
  const { document } = origin;
  return typeof document === 'string'
    ? { file: document }
    : { file: document.file, line: lineOf(document, [...origin.path, ...path]) };
}

export function formatPlace({ file, line }: Place): string {
  return line === undefined ? file : `${file}:${line}`;
}

export function typeName(value: Value): string {
  if (Array.isArray(value)) return 'a list';
  if (isMapping(value)) return 'a map';
  return typeof value === 'bigint' ? 'a number' : value === null ? 'null' : `a ${typeof value}`;
}

const NO_STRINGS: ReadonlyMap<string, string> = new Map();

/**
 * A typed view of one field of an object. Null counts as absent, and so does a placeholder where no
 * string fits. Any other wrong type stops the run, naming the place and never the value.
 */
export class Field {
  constructor(
    readonly value: Value | undefined,
    readonly path: Path,
    private readonly origin: Origin,
    private readonly subject: string,
  ) {}

  get present(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  key(key: string): Field {
    return new Field(child(this.mapping(), key), [...this.path, key], this.origin, this.subject);
  }

  /** The field at a dotted path. */
  at(path: string): Field {
    return parsePath(path).reduce<Field>((field, key) => field.key(key), this);
  }

  /** The fields at a dotted path in which `[]` stands for each item of a list. */
  each(path: string): Field[] {
    return parsePath(path).reduce<Field[]>(
      (fields, step) =>
        step === '[]' ? flatMap(fields, (field) => field.items()) : fields.map((field) => field.key(step)),
      [this],
    );
  }

  items(): Field[] {
    const list = this.typed((value) => Array.isArray(value), 'a list') ?? [];
    return list.map((item, index) => new Field(item, [...this.path, index], this.origin, this.subject));
  }

  mapping(): Mapping | undefined {
    return this.typed(isMapping, 'a map');
  }

  string(): string | undefined {
    return this.typed((value) => typeof value === 'string', 'a string');
  }

  number(): number | undefined {
    return this.typed((value) => typeof value === 'number', 'a number');
  }

  boolean(): boolean | undefined {
    return this.typed((value) => typeof value === 'boolean', 'true or false');
  }

  numberOrString(): number | string | undefined {
    return this.typed((value) => typeof value === 'number' || typeof value === 'string', 'a number or a string');
  }

  strings(): string[] {
    return this.items().map((item) => item.string() ?? '');
  }

  stringMap(): ReadonlyMap<string, string> {
    const mapping = this.mapping();
    if (!mapping) return NO_STRINGS;
    const strings = new Map<string, string>();
    for (const key of Object.keys(mapping)) {
      const value = mapping[key];
      strings.set(key, typeof value === 'string' ? value : (this.key(key).string() ?? ''));
    }
    return strings;
  }

  fail(problem: string): never {
    const name = [this.subject, formatPath(this.path)].filter(Boolean).join(': ');
    throw new CannotRun(`${formatPlace(placeOf(this.origin, this.path))}: ${name} ${problem}`);
  }

  private typed<Type extends Value>(fits: (value: Value) => value is Type, wanted: string): Type | undefined {
    const { value } = this;
    if (value === undefined || value === null) return undefined;
    if (fits(value)) return value;
    if (isOpaque(value)) return undefined;
    const hint = wanted === 'a string' && typeof value !== 'object' ? '. Put it in quotes' : '';
    return this.fail(`must be ${wanted}, not ${typeName(value)}${hint}`);
  }
}
