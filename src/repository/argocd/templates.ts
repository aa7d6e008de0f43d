// An ApplicationSet's two template syntaxes. Helm evaluates Go's, since it has the same engine and Sprig's functions.
import { unique } from '../../collections.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { renderJson } from '../../manifests/render.ts';
import { child, isMapping, leavesOf, type Mapping, type Value } from '../../manifests/value.ts';
import { ProgramFailed } from '../../render/program.ts';
import { Tree } from '../../render/tree.ts';
import type { Workshop } from '../workshop.ts';

export interface Syntax {
  isGo: boolean;
  /** `missingkey=error`. */
  isStrict: boolean;
  workshop: Workshop;
}

const NO_VALUE = '<no value>';

/** Of the functions that Argo CD has, Helm lacks these. Any other that it does not know is a mistake. */
const ARGOS_OWN = /function "(slugify|normalize)" not defined/;

const HARNESS = {
  'Chart.yaml': 'apiVersion: v2\nname: set\nversion: 1.0.0\n',
  'templates/_normalize.tpl': '{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}',
  'templates/run.yaml': `{{- $input := .Files.Get "input.json" | fromJson }}
{{- range $parameters := $input.parameters }}
{{- $texts := list }}
{{- range $name := $input.templates }}{{ $texts = append $texts (include $name $parameters) }}{{ end }}
---
texts: {{ toJson $texts | b64enc | quote }}
{{- end }}
`,
};

export function normalize(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^-a-z0-9.]/gu, '-')
    .slice(0, 253)
    .replace(/^[-.]+|[-.]+$/g, '');
}

/** Helm takes no new functions, but a template can stand in for one. */
function forHelm(text: string): string {
  return text.replace(/\{\{.*?\}\}/gs, (action) =>
    action.replace(/(?<=[\s(|{])normalize(?=[\s)|}])/g, 'include "set/templates/_normalize.tpl"'),
  );
}

function failureOf({ said }: ProgramFailed, isStrict: boolean): CannotRun {
  const cause = said.replace(/.*_\d+\.tpl[\d:)"]*\s*/, '');
  const message = `its template cannot be evaluated: ${cause}`;
  // Without missingkey=error, Argo CD goes on past a missing map where Helm stops.
  const isHelms = ARGOS_OWN.test(said) || (!isStrict && said.includes('nil pointer'));
  return isHelms ? outOfSight(message) : new CannotRun(message);
}

async function fillAsGo(texts: readonly string[], parameters: readonly Mapping[], syntax: Syntax): Promise<string[][]> {
  const files = texts.map((text, index) => [`templates/_${index}.tpl`, forHelm(text)] as const);
  const input = renderJson({ parameters: [...parameters], templates: files.map(([path]) => `set/${path}`) });
  const chart = Tree.of({ ...HARNESS, ...Object.fromEntries(files), 'input.json': input });
  const { sources } = await syntax.workshop
    .render({ renderer: 'chart', chart, release: 'set', namespace: 'default', values: [], flags: [] })
    .catch((error: unknown) => {
      throw error instanceof ProgramFailed ? failureOf(error, syntax.isStrict) : error;
    });
  const settle = (filled: string, index: number): string => {
    const text = texts[index] ?? '';
    // Labels and values are maps of strings there, which give an empty one for a missing key.
    if (/\bindex\s+\$?\.(metadata|values)\b/.test(text)) return filled.replaceAll(NO_VALUE, '');
    if (syntax.isStrict && filled.includes(NO_VALUE) && !/\bindex\b/.test(text))
      throw new CannotRun(`its template ${text.trim().split('\n')[0]} uses a parameter that a generator does not give`);
    return filled;
  };
  return sources
    .flatMap(({ documents }) => documents.map(({ value }) => child(value, 'texts')))
    .filter((each) => typeof each === 'string')
    .map((each) => (JSON.parse(Buffer.from(each, 'base64').toString()) as string[]).map(settle));
}

function fillPlainly(text: string, parameters: Mapping): string {
  return text.replace(/\{\{(.*?)\}\}/gs, (whole, name: string) => {
    const value = child(parameters, name.trim());
    return typeof value === 'string' ? value : whole;
  });
}

function replaced(value: Value | undefined, filled: ReadonlyMap<string, string | undefined>): Value | undefined {
  if (typeof value === 'string') return filled.get(value) ?? value;
  if (Array.isArray(value)) return value.map((item) => replaced(item, filled) ?? null);
  if (!isMapping(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [filled.get(key) ?? key, replaced(item, filled)]),
  );
}

/** The value once for each set of parameters, with its strings and keys filled in. */
export async function fillAll<Filled extends Value | undefined>(
  value: Filled,
  parameters: readonly Mapping[],
  syntax: Syntax,
): Promise<Filled[]> {
  const strings = leavesOf(value).flatMap(([path, leaf]) => [...path.map(String), leaf]);
  const texts = unique(strings.filter((each) => each.includes('{{')));
  const results =
    syntax.isGo && texts.length > 0 && parameters.length > 0
      ? await fillAsGo(texts, parameters, syntax)
      : parameters.map((each) => texts.map((text) => fillPlainly(text, each)));
  return results.map((each) => replaced(value, new Map(texts.map((text, index) => [text, each[index]]))) as Filled);
}
