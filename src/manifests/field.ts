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
    /** The path, or with a parent the step from it. Few fields are ever asked for their path. */
    private readonly steps: Path | Path[number],
    private readonly origin: Origin,
    private readonly subject: string,
    private readonly parent?: Field,
  ) {}

  get path(): Path {
    const { parent, steps } = this;
    return typeof steps === 'object' ? steps : [...(parent?.path ?? []), steps];
  }

  get present(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  key(key: string): Field {
    return new Field(child(this.mapping(), key), key, this.origin, this.subject, this);
  }

  /** The field at a dotted path. */
  at(path: string): Field {
    return parsePath(path).reduce<Field>((field, key) => field.key(key), this);
  }

  /** The fields at a dotted path in which `[]` stands for each item of a list. */
  each(path: string): Field[] {
    if (!path.includes('[]')) return [this.at(path)];
    return parsePath(path).reduce<Field[]>(
      (fields, step) =>
        step === '[]' ? flatMap(fields, (field) => field.items()) : fields.map((field) => field.key(step)),
      [this],
    );
  }

  items(): Field[] {
    const list = Array.isArray(this.value) ? this.value : (this.absent('a list') ?? []);
    return list.map((item, index) => new Field(item, index, this.origin, this.subject, this));
  }

  mapping(): Mapping | undefined {
    return isMapping(this.value) ? this.value : this.absent('a map');
  }

  string(): string | undefined {
    return typeof this.value === 'string' ? this.value : this.absent('a string');
  }

  number(): number | undefined {
    return typeof this.value === 'number' ? this.value : this.absent('a number');
  }

  boolean(): boolean | undefined {
    return typeof this.value === 'boolean' ? this.value : this.absent('true or false');
  }

  numberOrString(): number | string | undefined {
    const { value } = this;
    return typeof value === 'number' || typeof value === 'string' ? value : this.absent('a number or a string');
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

  /** For a value that is not of the wanted type: fails unless it counts as absent. */
  private absent(wanted: string): undefined {
    const { value } = this;
    if (value === undefined || value === null || isOpaque(value)) return undefined;
    const hint = wanted === 'a string' && typeof value !== 'object' ? '. Put it in quotes' : '';
    return this.fail(`must be ${wanted}, not ${typeName(value)}${hint}`);
  }
}
