// Seeded histories of one application: what people change, and how they then sync it.
import fc from 'fast-check';
import { SCAFFOLD, service, workload } from './manifests.ts';

export const BASELINES = ['live', 'dump', 'output', 'lock', 'live lock'];
export const BROKEN_TAG = 'broken';
const PROGRAMS = ['api', 'db', 'web', 'worker'];

const weighted = (weights) =>
  fc.oneof(...Object.entries(weights).map(([value, weight]) => ({ weight, arbitrary: fc.constant(value) })));
const sometimes = (odds) => fc.nat(odds - 1).map((each) => each === 0);

const shape = fc.record({
  kind: weighted({ Deployment: 7, StatefulSet: 2, DaemonSet: 1 }),
  selects: weighted({ shared: 5, tier: 2, own: 1, scaffold: 2 }),
  replicas: fc.constantFrom(1, 2, 2),
  strategy: weighted({ rolling: 4, noSurge: 1, recreate: 1 }),
  services: fc.subarray(['wide', 'only', 'pod'], { minLength: 1 }),
});

const step = fc.record({
  change: weighted({
    none: 6,
    add: 4,
    remove: 2,
    rename: 2,
    addService: 1,
    removeService: 1,
    renameService: 1,
    release: 1,
    relabel: 1,
    scale: 1,
    stall: 2,
    revert: 2,
    migrate: 2,
  }),
  pick: fc.nat(99),
  shape,
  part: weighted({ all: 7, workloads: 1, services: 1, one: 1 }),
  forgetsLock: sometimes(4),
  saysNew: sometimes(2),
  /** For a migration: after how many writes it is killed, and what happens before it is resumed. */
  killAfter: fc.option(fc.integer({ min: 1, max: 30 }), { nil: undefined, freq: 4 }),
  meanwhile: weighted({ nothing: 2, sync: 1, apply: 1, applyOld: 1, replace: 1 }),
});

export function historyOf(seed) {
  const history = fc.record({
    isAdopted: fc.nat(3).map((each) => each > 0),
    start: fc.array(shape, { minLength: 1, maxLength: 3 }),
    steps: fc.array(step, { minLength: 5, maxLength: 7 }),
  });
  const [drawn] = fc.sample(fc.noBias(history), { seed, numRuns: 1 });
  return { ...drawn, seed, baseline: BASELINES[seed % BASELINES.length] };
}

function selectorOf({ program, selects, moves, brands }) {
  const app = `shop${brands ?? ''}`;
  const selector = {
    shared: { app },
    tier: { app, tier: program },
    own: { app: program },
    scaffold: SCAFFOLD,
  }[selects];
  // A migration adds a key, and the next one changes its value.
  return moves > 0 ? { ...selector, era: `e${moves}` } : selector;
}

const nameOf = ({ program, selects, renames }) =>
  program + (selects === 'scaffold' ? '-controller-manager' : '') + (renames > 0 ? `-r${renames}` : '');

/** An application is a list of components, each a workload and its Services. */
export function manifestsOf(components) {
  return components.flatMap((each) => {
    const { program, kind, replicas, strategy, tag, team, services, serviceRenames } = each;
    const [name, selector] = [nameOf(each), selectorOf(each)];
    const strategies = { noSurge: { rollingUpdate: { maxSurge: 0 } }, recreate: { type: 'Recreate' } };
    const spec = {
      Deployment: { replicas, strategy: strategies[strategy] },
      StatefulSet: { replicas, serviceName: program },
    }[kind];
    const selectors = {
      wide: selector,
      only: { program },
      pod: kind === 'StatefulSet' && { ...selector, 'statefulset.kubernetes.io/pod-name': `${name}-0` },
    };
    const options = { spec, image: `example.com/${program}:${tag}`, pods: { program }, labels: team && { team } };
    return [
      ...services
        .filter((sort) => selectors[sort])
        .map((sort) => service(`${program}-${sort}${serviceRenames > 0 ? serviceRenames : ''}`, selectors[sort])),
      ...(each.isRemoved ? [] : [workload(kind, name, selector, options)]),
    ];
  });
}

export function withComponent(components, shape) {
  const program = PROGRAMS.find((each) => !components.some((used) => used.program === each));
  return program ? [...components, { ...shape, program, tag: 1, renames: 0, serviceRenames: 0, moves: 0 }] : components;
}

/** The application after the step's change. Reverting needs the commits, and is the runner's. */
export function changed(components, { change, pick, shape }) {
  if (change === 'add') return withComponent(components, shape);
  // The label that they share changes for all at once.
  if (change === 'migrate' && pick % 3 === 0)
    return components.map((each) => (each.isRemoved ? each : { ...each, brands: (each.brands ?? 0) + 1 }));
  const present = components.filter(({ isRemoved }) => !isRemoved);
  const one = present[pick % present.length];
  const changes = {
    remove: present.length > 1 && { isRemoved: true, services: pick % 3 ? [] : one.services },
    rename: { renames: one.renames + 1 },
    addService: { services: [...new Set([...one.services, ...shape.services])] },
    removeService: { services: one.services.slice(1) },
    renameService: { serviceRenames: one.serviceRenames + 1 },
    release: { tag: pick + 2 },
    relabel: { team: ['red', 'blue', undefined][pick % 3] },
    scale: { replicas: pick % 4 },
    stall: { tag: one.tag === BROKEN_TAG ? 1 : BROKEN_TAG },
    migrate: { moves: one.moves + 1 },
  }[change];
  return components.map((each) => (each === one ? { ...each, ...changes } : each));
}
