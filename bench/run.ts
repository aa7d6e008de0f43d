// Usage: npm run bench [-- LARGE_INSTALL.yaml]
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { rootCertificates } from 'node:tls';
import { BIN, ROOT, writeFiles } from '../test/support/cli.ts';
import { change, repository } from '../test/support/repository.ts';
import { findTool, findTools } from '../test/support/tools.ts';
import { dumps, fleet, install, pileUp } from './inputs.ts';
import { compare, describeMachine, folder, measureMemory, medians } from './measure.ts';
import { component, fleetRepository } from './repository.ts';

const given = process.argv[2] && resolve(process.env.INIT_CWD ?? '.', process.argv[2]);
writeFiles(folder, {
  'install/install.yaml': given ? readFileSync(given) : install(),
  'install/kustomization.yaml': 'resources: [install.yaml]\n',
  'empty.js': '',
  'small.yaml': readFileSync(join(ROOT, 'examples/operators.yaml')),
  'fleet-1k.yaml': fleet(1_000),
  'fleet-10k.yaml': fleet(10_000),
  'pile-1k.yaml': pileUp(1_000),
  'pile-10k.yaml': pileUp(10_000),
});

const syncguard = (file) => [process.execPath, BIN, '--first-install', file];

execFileSync(process.execPath, ['scripts/package.js'], { cwd: ROOT, stdio: 'pipe' });
const executable = (file) => [join(ROOT, 'release/syncguard'), '--first-install', file];

describeMachine();
const STARTS = [[process.execPath, 'empty.js'], executable('small.yaml'), syncguard('small.yaml')];
// Node reads the certificates that this names before it runs anything, which takes twice as long as its bare start.
const CERTIFICATES = ['env', 'NODE_EXTRA_CA_CERTS=certificates.pem'];
writeFiles(folder, { 'certificates.pem': rootCertificates.join('\n') });
for (const [setting, prefix] of [
  ['with a CA bundle', CERTIFICATES],
  ['in a bare environment', []],
]) {
  const [node, packaged, built] = STARTS.map((command) => [...prefix, ...command]);
  compare(`a small application ${setting}, the executable against Node's empty start`, packaged, node, 1.5);
  compare(`the same, from dist`, built, node, Infinity);
}
compare(
  'large install, the executable against kustomize build',
  executable('install/install.yaml'),
  [findTool('kustomize'), 'build', 'install'],
  0.2,
);
compare('the same, from dist', syncguard('install/install.yaml'), [findTool('kustomize'), 'build', 'install'], 0.2);
compare('10,000 objects, against yq', syncguard('fleet-10k.yaml'), [findTool('yq'), '.', 'fleet-10k.yaml'], 1);
measureMemory('10,000 objects', syncguard('fleet-10k.yaml'), 300);
compare('10,000 objects, against 1,000', syncguard('fleet-10k.yaml'), syncguard('fleet-1k.yaml'), 12);
compare('the same, all colliding in one namespace', syncguard('pile-10k.yaml'), syncguard('pile-1k.yaml'), 12);
for (const format of ['yaml', 'json']) {
  const name = `one edit in a 10 MB ${format.toUpperCase()} List`;
  writeFiles(folder, dumps(format));
  compare(`${name}, against the same objects as a stream`, syncguard('list'), syncguard('stream'), 1.5);
  measureMemory(name, syncguard('list'), 400);
}

const inFolder = (cwd, ...command) => ['env', '-C', cwd, ...command];
const recursive = (cwd, ...args) => inFolder(cwd, process.execPath, BIN, 'check', '--recursive', '--offline', ...args);
const [small, large] = [20, 200].map((size) => repository(fleetRepository(size)));
// A new pod label, so that its neighbours count too.
change(large, { 'base/app-7/all.yaml': component('app-7', { pods: { team: 'red' } }) });
const bare = inFolder(large, 'xargs', '--arg-file=commands.txt', '-L1', `-P${availableParallelism()}`, 'env');
compare('200 applications, against bare kustomize and Helm', recursive(large), bare, 1.5);
compare('a change to one of them, against all', recursive(large, '--baseline-ref', 'HEAD'), recursive(large), 0.33);
compare('200 applications, against 20', recursive(large), recursive(small), 12);

// For scale only: it reports selectors that match nothing, and does not look for collisions or rewrite.
const linter = findTools('kube-linter')[0];
if (linter) {
  const checks = ['--do-not-auto-add-defaults', '--include', 'dangling-service,mismatching-selector'];
  const [ours, theirs] = medians(syncguard('fleet-1k.yaml'), [linter, 'lint', ...checks, 'fleet-1k.yaml']);
  console.log(
    `       1,000 objects, against kube-linter's selector checks: ${ours.toFixed(2)} s / ${theirs.toFixed(2)} s`,
  );
} else console.log('       kube-linter is not on PATH, and was not timed');

// Last, because its control plane runs until the process ends.
await import('./scan.ts');
