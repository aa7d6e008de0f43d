import fc from 'fast-check';
import { Alias, isNode, parseAllDocuments, parseDocument, visit } from 'yaml';

const words = (text) => text.split(' ');
const FRAGMENTS = [
  ...words(`: - # " ' [ ] { } , & * ! | > % ? \\ \${ ~ é 😀 --- ... <<`),
  ...[' ', '\t', '\n', '\r', '\r\n', '\0', '\u0085', '\u00a0', '\u2028', '\uFEFF', ': ', '- ', '? ', ' #', '&a ', '*a'],
];
const LINES = [
  ...['', ' ', '\t', '---', '--- # next', '...', '# remark', '%YAML 1.1', '<<: {}', '<<: *a', '<<: {app: x}'],
  ...['x:', 'x: |', 'x: |+\n\n', '? x', '? [x]', '- x', '-', 'x: "a\nb"', 'x: [\n]', '1: x', '~: x', '&k x: x'],
  ...['labels:', 'metadata:', 'matchLabels:', 'namespace: other', 'sops: {mac: x}', '__proto__: {name: x}'],
];
const VALUES = [
  ...words('null true yes 0 -1 1.5 .nan .inf 0644 9007199254740993 "" [] {} [null] [[]] [{}] [x] {x} {x:,}'),
  ...words('${X} a-${X} ${X:=a} constructor __proto__ List * ::/0 0.0.0.0/0 10.0.0.9-10.0.0.1 1e999Gi a/b/c'),
  ...['', '!!str 1', '!!null', '!!map {}', '!!binary eA==', '|\n', '>-', '{a: 1}', '&a', '&a {}', '*a', 'x # remark'],
];

const nth = (list, index) => list[index % list.length];
const marginOf = (line) => /^[ -]*/.exec(line)[0].length;

/** `change` is given the lines, the index of one, and a number to choose by. */
const onLines = (change) => (text, place, choice) => {
  const lines = text.split('\n');
  change(lines, place % lines.length, choice);
  return lines.join('\n');
};

/** The number of lines that the entry at `at` takes, with what is nested in it. */
function extent(lines, at) {
  const next = lines.slice(at + 1).findIndex((line) => marginOf(line) <= marginOf(lines[at]));
  return next === -1 ? lines.length - at : next + 1;
}

/** `change` is given one document, and its values in order, each with the pair that holds it. */
const onPairs = (change) => (text, place, choice) => {
  try {
    const documents = parseAllDocuments(text, { version: '1.1', uniqueKeys: false, logLevel: 'silent' });
    const pairs = [];
    visit(nth(documents, choice), { Pair: (_, pair) => void (isNode(pair.value) && pairs.push(pair)) });
    change(pairs, place % pairs.length, choice);
    return documents.map((each) => each.toString({ directives: true })).join('');
  } catch {
    // An earlier mutation broke the text.
    return text;
  }
};

/** Makes a later value, an equal one if there is one, refer to the value at `at`. */
const share = (refer) =>
  onPairs((pairs, at, choice) => {
    const { value } = pairs[at];
    const later = pairs.filter((pair) => pair.value.range[0] >= value.range[1]);
    const pair = later.find((each) => String(each.value) === String(value)) ?? nth(later, choice);
    refer(pair, new Alias((value.anchor ??= `a${at}`)));
  });

const MUTATIONS = {
  insertBytes: (text, place, choice) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + nth(FRAGMENTS, choice) + text.slice(at);
  },
  dropBytes: (text, place, choice) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + text.slice(at + 1 + (choice % 4));
  },
  truncate: (text, place) => text.slice(0, place % (text.length + 1)),
  insertLine: onLines((lines, at, choice) =>
    lines.splice(at, 0, (choice % 5 === 0 ? '' : ' '.repeat(marginOf(lines[at]))) + nth(LINES, choice >> 3)),
  ),
  moveLine: onLines((lines, at, choice) => lines.splice(choice % lines.length, 0, ...lines.splice(at, 1))),
  dropEntry: onLines((lines, at) => lines.splice(at, extent(lines, at))),
  repeatEntry: onLines((lines, at) => lines.splice(at, 0, ...lines.slice(at, at + extent(lines, at)))),
  indent: onLines((lines, at, choice) => {
    for (let end = at + (choice % 3 === 0 ? 1 : extent(lines, at)); at < end; at++)
      lines[at] = choice % 2 ? ` ${lines[at]}` : lines[at].replace(/^ {1,2}/, '');
  }),
  retype: onLines((lines, at, choice) =>
    lines.splice(at, extent(lines, at), `${lines[at].replace(/:( .*)?\r?$/, '')}: ${nth(VALUES, choice)}`),
  ),
  borrowValue: onLines((lines, at, choice) => {
    lines[at] = lines[at].replace(/: .*/, () => /: .*/.exec(nth(lines, choice))?.[0] ?? ': x');
  }),
  flow: onPairs((pairs, at) => (pairs[at].value.flow = true)),
  alias: share((pair, alias) => (pair.value = alias)),
  merge: share((pair, alias) => {
    pair.value = parseDocument('<<: x', { version: '1.1' }).contents;
    pair.value.items[0].value = alias;
  }),
};

const number = fc.noBias(fc.nat(1_000_000));
export const mutation = fc.tuple(fc.noBias(fc.constantFrom(...Object.keys(MUTATIONS), 'retype')), number, number);

/** The result is what a UTF-8 file can hold: a cut through a surrogate pair leaves no half. */
export function mutate(text, mutations) {
  const mutated = mutations.reduce((each, [name, place, choice]) => MUTATIONS[name](each, place, choice), text);
  return Buffer.from(mutated).toString();
}
