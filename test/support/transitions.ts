// A CRD with transition rules of many kinds, and updates to it. The cluster suite holds each verdict to the real server's.
import { object } from './manifests.ts';

export const rule = (text, more) => ({ 'x-kubernetes-validations': [{ rule: text, ...more }] });
export const FIXED = rule('self == oldSelf', { message: 'is fixed' });
export const text = (more) => ({ type: 'string', maxLength: 40, ...more });
export const struct = (properties, more) => ({ type: 'object', properties, ...more });
const integer = (more) => ({ type: 'integer', ...more });
const list = (items, more) => ({ type: 'array', maxItems: 8, items, ...more });
const SET = { 'x-kubernetes-list-type': 'set' };
const keyed = (properties, more) =>
  list(struct({ name: text(), zone: text({ default: 'a' }), ...properties }, { required: ['name'] }), {
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': ['name', 'zone'],
    ...more,
  });
const [x, y] = [{ name: 'x' }, { name: 'y' }];
export const held = (more) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', ...more } });

/** By field: its schema, the `[before, after]` that the server rejects, and those that it accepts. */
const FIELDS = {
  fixed: [
    text(FIXED),
    [
      ['a', 'b'],
      ['a', ''],
    ],
    [
      ['a', 'a'],
      [undefined, 'a'],
      ['a', undefined],
    ],
  ],
  defaulted: [
    text({ default: 'a', ...FIXED }),
    [
      [undefined, 'b'],
      ['b', undefined],
    ],
    [
      [undefined, 'a'],
      ['a', undefined],
      ['a', null],
    ],
  ],
  cased: [text(rule('self.lowerAscii() == oldSelf.lowerAscii()')), [['É', 'é']], [['E', 'e']]],
  embedded: [
    { type: 'object', 'x-kubernetes-embedded-resource': true, 'x-kubernetes-preserve-unknown-fields': true, ...FIXED },
    [[held({}), held({ labels: { a: 'b' } })]],
    [[held({ labels: { a: 'b' } }), held({ labels: { a: 'b' } })]],
  ],
  grows: [integer(rule('self >= oldSelf')), [[2, 1]], [[1, 2]]],
  ratio: [{ type: 'number', ...rule('self * 2.0 >= oldSelf') }, [[3, 1]], [[3, 1.5]]],
  whole: [struct({ a: text() }, FIXED), [[{}, { a: '' }]], [[{ a: 'a' }, { a: 'a' }]]],
  stays: [
    struct({ a: text(), b: text() }, rule('!has(oldSelf.a) || has(self.a)')),
    [[{ a: 'a', b: 'b' }, { b: 'b' }]],
    [[{}, { a: 'a' }]],
  ],
  unguarded: [
    struct({ a: text(), b: text() }, rule('self.a == oldSelf.a')),
    [
      [{ a: 'a', b: 'b' }, { b: 'b' }],
      [{}, { a: 'a' }],
    ],
    [[{ a: 'a' }, { a: 'a', b: 'b' }]],
  ],
  ordered: [
    list(text(), FIXED),
    [
      [
        ['a', 'b'],
        ['b', 'a'],
      ],
    ],
    [],
  ],
  set: [
    list(text(), { ...SET, ...FIXED }),
    [
      [
        ['a', 'b'],
        ['a', 'c'],
      ],
    ],
    [
      [
        ['a', 'b'],
        ['b', 'a'],
      ],
    ],
  ],
  nested: [
    struct({ items: keyed({ size: integer() }) }, FIXED),
    [[{ items: [x] }, { items: [{ ...x, size: 1 }] }]],
    [[{ items: [x, y] }, { items: [y, { ...x, zone: 'a' }] }]],
  ],
  items: [
    keyed({ size: integer(rule('self >= oldSelf')) }),
    [
      [
        [
          { ...x, size: 2 },
          { ...y, size: 0 },
        ],
        [
          { ...y, size: 3 },
          { ...x, zone: 'a', size: 1 },
        ],
      ],
    ],
    [
      [
        [{ ...x, size: 2 }],
        [
          { ...y, size: 1 },
          { ...x, zone: 'b', size: 1 },
        ],
      ],
    ],
  ],
  byKey: [
    { type: 'object', maxProperties: 8, additionalProperties: text(FIXED) },
    [[{ 'a.b': 'a' }, { 'a.b': 'b' }]],
    [[{ constructor: 'a' }, { b: 'b' }]],
  ],
  appended: [list(text(), rule('oldSelf.all(each, each in self)')), [[['a'], ['b']]], [[['a'], ['b', 'a']]]],
  indexed: [list(struct({ a: text() }), rule('!has(oldSelf[0].a) || has(self[0].a)')), [], [[[{}], [{ a: 'a' }]]]],
  paired: [
    list(text(), rule('oldSelf.all(i, each, self[i] == each)')),
    [
      [
        ['a', 'b'],
        ['b', 'a'],
      ],
    ],
    [[['a'], ['a', 'b']]],
  ],
  superset: [
    list(integer(), rule('sets.contains(self, oldSelf) && self.sum() >= oldSelf.max()')),
    [
      [
        [1, 2],
        [1, 3],
      ],
    ],
    [[[1], [2, 1]]],
  ],
  escaped: [
    struct(
      { 'a-b.c': text(), namespace: text() },
      rule('self.a__dash__b__dot__c == oldSelf.a__dash__b__dot__c && self.__namespace__ == oldSelf.namespace'),
    ),
    [
      [
        { 'a-b.c': 'a', namespace: 'a' },
        { 'a-b.c': 'b', namespace: 'a' },
      ],
      [
        { 'a-b.c': 'a', namespace: 'a' },
        { 'a-b.c': 'a', namespace: 'b' },
      ],
    ],
    [
      [
        { 'a-b.c': 'a', namespace: 'a' },
        { 'a-b.c': 'a', namespace: 'a' },
      ],
    ],
  ],
  port: [{ 'x-kubernetes-int-or-string': true, ...FIXED }, [[80, '80']], [[80, 80]]],
  typed: [
    { 'x-kubernetes-int-or-string': true, ...rule('type(self) == int || type(oldSelf) != int') },
    [[80, 'http']],
    [[80, 81]],
  ],
  time: [
    text({ format: 'date-time', ...FIXED }),
    [['2024-01-01T00:00:00Z', '2024-01-01T00:00:00.5Z']],
    [['2024-01-01T00:00:00Z', '2024-01-01T01:00:00+01:00']],
  ],
  period: [text({ format: 'duration', ...FIXED }), [['1h', '61m']], [['1h', '60m']]],
  longer: [text({ format: 'duration', ...rule("self >= oldSelf - duration('1m')") }), [['1h', '58m']], [['1h', '59m']]],
  bytes: [text({ format: 'byte', ...FIXED }), [['YQ==', 'Yg==']], [['YQ==', 'YQ==']]],
  storage: [text(rule('!quantity(self).isLessThan(quantity(oldSelf))')), [['1Gi', '1G']], [['1Gi', '1024Mi']]],
  family: [
    text(rule('isIP(self) && ip(self).family() == ip(oldSelf).family()')),
    [
      ['10.0.0.1', 'fd00::1'],
      ['10.0.0.1', '10.1'],
    ],
    [['10.0.0.1', '10.0.0.2']],
  ],
  widens: [
    text(rule('cidr(self).containsCIDR(oldSelf)')),
    [
      ['10.0.0.0/16', '10.0.0.0/24'],
      ['10.0.0.0/16', '10.2.0.0/15'],
    ],
    [['10.1.0.0/16', '10.0.0.0/8']],
  ],
  major: [
    text(rule("self.split('.')[0] == oldSelf.split('.')[0] || self.matches('(?i)^LATEST$')")),
    [['1.2', '2.0']],
    [
      ['1.2', '1.3'],
      ['1.2', 'latest'],
    ],
  ],
  optional: [
    struct({ a: struct({ b: integer() }), c: text() }, rule('self.?a.b.orValue(0) <= oldSelf.?a.b.orValue(0)')),
    [[{ c: 'c' }, { a: { b: 1 } }]],
    [[{ c: 'c' }, { a: { b: 0 } }]],
  ],
  present: [
    struct({ a: text(), b: text() }, rule('self.?a.hasValue() == oldSelf.?a.hasValue()')),
    [[{}, { a: 'a' }]],
    [[{}, { b: 'b' }]],
  ],
  ratcheted: [
    text(rule('self.size() < 3 || oldSelf.optMap(old, old.size() >= 3).orValue(false)', { optionalOldSelf: true })),
    [
      [undefined, 'long'],
      ['a', 'long'],
    ],
    [[undefined, 'a']],
  ],
  free: [
    { type: 'object', 'x-kubernetes-preserve-unknown-fields': true, ...FIXED },
    [[{ a: [1] }, { a: [2] }]],
    [[{ a: 1 }, { b: 1 }]],
  ],
  nullable: [
    struct({ a: text({ nullable: true }), b: text() }, rule('has(self.a) == has(oldSelf.a)')),
    [[{ a: 'a' }, { a: null }]],
    [[{ b: 'b' }, { a: null }]],
  ],
};

export const GROUP = 'transitions.example.com';

export function definition(properties, { root, kind = 'Sample', group = GROUP, versions = ['v1'], ...spec } = {}) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = {
    openAPIV3Schema: struct({ spec: struct({ note: text(), ...properties }), status: struct({ phase: text() }) }, root),
  };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema,
        subresources: { status: {} },
      })),
      ...spec,
    },
  });
}

export const WHILE_RUNNING = rule(
  "!has(oldSelf.status) || oldSelf.status.phase != 'Running' || self.spec.slot == oldSelf.spec.slot",
  { message: 'slot is fixed while it runs' },
);
export const SAMPLES = definition(
  { slot: text(), ...Object.fromEntries(Object.entries(FIELDS).map(([name, [schema]]) => [name, schema])) },
  { root: WHILE_RUNNING },
);

export const sample = (spec, name = 'one', options = {}) =>
  JSON.parse(JSON.stringify(object(`${GROUP}/v1`, 'Sample', name, { spec }, options)));

export const TRANSITIONS = Object.entries(FIELDS)
  .flatMap(([field, [, rejected, accepted]]) => [
    ...rejected.map((pair) => [field, pair, 'rejected']),
    ...accepted.map((pair) => [field, pair, 'accepted']),
  ])
  .map(([field, [before, after], verdict], index) => ({
    title: `${field}: ${JSON.stringify([before, after])}`,
    verdict,
    old: sample({ note: 'a', [field]: before }, `case-${index}-x`),
    next: sample({ note: 'b', [field]: after }, `case-${index}-x`),
  }));
