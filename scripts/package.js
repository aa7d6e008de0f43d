// Writes release/syncguard: a copy of the Node that runs this script, with the build inside it.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { build } from 'esbuild';
import { COMMON } from './bundle.js';

const [EXECUTABLE, WORK] = ['release/syncguard', 'release/work'];
// Where Node's archives have it, and where its Debian packages do.
const nodeLicense = ['LICENSE', 'share/doc/nodejs/copyright']
  .map((path) => join(process.execPath, '../..', path))
  .find(existsSync);
const run = (program, ...args) => execFileSync(program, args, { stdio: 'pipe' });
const codesign = (...args) => process.platform === 'darwin' && run('codesign', ...args, EXECUTABLE);

if (process.config.variables.node_shared || !nodeLicense) {
  process.stderr.write(
    `${process.execPath} needs other files, or has no licence beside it. Package with a Node from nodejs.org.\n`,
  );
  process.exit(1);
}

rmSync('release', { recursive: true, force: true });
mkdirSync(WORK, { recursive: true });

// The main bundle is in the snapshot.
const assets = readdirSync('dist/lib')
  .filter((file) => !file.startsWith('main.'))
  .map((file) => `lib/${file}`);
await build({
  ...COMMON,
  entryPoints: ['src/start/from-executable.ts'],
  outfile: `${WORK}/start.js`,
  define: { ASSETS: JSON.stringify(assets) },
});
const config = {
  main: `${WORK}/start.js`,
  output: `${WORK}/blob`,
  useSnapshot: true,
  disableExperimentalSEAWarning: true,
  assets: Object.fromEntries(assets.map((name) => [name, `dist/${name}`])),
};
writeFileSync(`${WORK}/config.json`, JSON.stringify(config));
run(process.execPath, '--experimental-sea-config', `${WORK}/config.json`);

// NODE_OPTIONS is set for other programs. It could load their agents, or set a flag under which V8 refuses the snapshot.
// Node 20 has no switch for that, so the copy reads a variable of another name, which must be just as long.
const node = readFileSync(process.execPath, 'latin1').replaceAll('NODE_OPTIONS\0', 'SYNCGUARD_V8\0');
writeFileSync(EXECUTABLE, node, { encoding: 'latin1', mode: 0o755 });
codesign('--remove-signature');
const marks = ['--sentinel-fuse=NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2', '--macho-segment-name=NODE_SEA'];
run(process.execPath, 'node_modules/postject/dist/cli.js', EXECUTABLE, 'NODE_SEA_BLOB', config.output, ...marks);
codesign('--sign', '-');
rmSync(WORK, { recursive: true });

const checksum = createHash('sha256').update(readFileSync(EXECUTABLE)).digest('hex');
writeFileSync(`${EXECUTABLE}.sha256`, `${checksum}  syncguard\n`);
for (const name of ['kubectl-syncguard', 'kubectl_complete-syncguard']) symlinkSync('syncguard', `release/${name}`);
copyFileSync('LICENSE', 'release/LICENSE');
writeFileSync(
  'release/THIRD-PARTY-LICENSES.txt',
  `== Node.js ${process.version}\n\n${readFileSync(nodeLicense, 'utf8')}\n${readFileSync('dist/THIRD-PARTY-LICENSES.txt', 'utf8')}`,
);
