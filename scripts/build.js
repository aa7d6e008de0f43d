import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

// Large libraries that only some runs need. Each is a file of its own, which CommonJS loads on first use.
const ON_DEMAND = {
  '@kubernetes/client-node/dist/config.js': 'kubernetes',
  '@kubernetes/client-node/dist/cache.js': 'informer',
  'prom-client': 'prom-client',
  zod: 'zod',
  execa: 'execa',
  tar: 'tar',
  semver: 'semver',
  picomatch: 'picomatch',
  '@marcbachmann/cel-js': 'cel',
  re2js: 're2',
};
// The pipeline is synchronous and cannot await an import. These load when one of their exports is first read.
const ON_FIRST_READ = ['@marcbachmann/cel-js', 're2js'];

// A run lasts seconds at most, and with its usual budget for inlining V8 spends a third of the CPU time on
// compiling. This comes last, because a changed flag voids the code cache of Node's modules that load after it.
const TUNING = `require('node:v8').setFlagsFromString('--max-inlined-bytecode-size-cumulative=150');`;

const common = {
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  metafile: true,
  // The same code as ES modules. Its build for Node looks up LOG_TOKENS in the environment for each token.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
};
const onDemand = {
  name: 'on-demand',
  setup: ({ onResolve, onLoad }) => {
    onResolve({ filter: /^[^.]/ }, ({ path, namespace }) => {
      if (ON_FIRST_READ.includes(path) && namespace !== 'lazy') return { path, namespace: 'lazy' };
      return Object.hasOwn(ON_DEMAND, path) ? { path: `./lib/${ON_DEMAND[path]}.js`, external: true } : undefined;
    });
    // An import copies a module's own properties at once, and keeps its prototype.
    onLoad({ filter: /^/, namespace: 'lazy' }, ({ path }) => ({
      contents: `let loaded;
        const get = (_, name) => (name === '__esModule' ? undefined : (loaded ??= require('${path}'))[name]);
        module.exports = Object.create(new Proxy({}, { get }));`,
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
const builds = await Promise.all([
  build({
    ...common,
    entryPoints: { syncguard: 'src/main.ts' },
    outdir: 'dist',
    plugins: [onDemand],
    footer: { js: TUNING },
  }),
  build({
    ...common,
    entryPoints: Object.entries(ON_DEMAND).map(([name, out]) => ({ in: name, out })),
    outdir: 'dist/lib',
  }),
]);
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');

const packages = new Set(
  builds
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const notices = [...packages].sort().flatMap((folder) =>
  readdirSync(folder)
    .filter((file) => /^licen[cs]e/i.test(file))
    .map((file) => `== ${folder.split('node_modules/').at(-1)}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`),
);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join('\n'));
