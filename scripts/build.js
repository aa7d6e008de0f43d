import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import process from 'node:process';
import { build } from 'esbuild';
import { COMMON } from './bundle.js';

// Large libraries that only some runs need. Each is a file of its own, which loads on first use.
const ON_DEMAND = {
  '@kubernetes/client-node/dist/config.js': 'kubernetes',
  '@kubernetes/client-node/dist/cache.js': 'informer',
  'prom-client': 'prom-client',
  zod: 'zod',
  tar: 'tar',
  semver: 'semver',
  picomatch: 'picomatch',
  '@marcbachmann/cel-js': 'cel',
  re2js: 're2',
};
// These load when one of their exports is first read. The pipeline is synchronous and cannot await an import, and
// Node's own modules take up to 5 ms each.
const ON_FIRST_READ = /^(@marcbachmann\/cel-js|re2js|node:(child_process|crypto|fs\/promises|net|os|v8|zlib))$/;

const common = {
  ...COMMON,
  metafile: true,
  outdir: 'dist/lib',
  banner: { js: '(function (module, require) { var exports = module.exports;' },
  footer: { js: '})' },
  // The same code as ES modules. Its build for Node looks up LOG_TOKENS in the environment for each token.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
};
const onDemand = {
  name: 'on-demand',
  setup: ({ onResolve, onLoad }) => {
    onResolve({ filter: /^[^.]/ }, ({ path, namespace }) => {
      if (ON_FIRST_READ.test(path) && namespace !== 'lazy') return { path, namespace: 'lazy' };
      return Object.hasOwn(ON_DEMAND, path) ? { path: `lib/${ON_DEMAND[path]}.js`, external: true } : undefined;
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
  build({ ...common, entryPoints: ['src/main.ts'], plugins: [onDemand] }),
  build({ ...common, entryPoints: Object.entries(ON_DEMAND).map(([name, out]) => ({ in: name, out })) }),
]);
await build({ ...COMMON, entryPoints: ['src/start/from-folder.ts'], outfile: 'dist/syncguard.js' });
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
const { outputFiles } = await build({ ...COMMON, entryPoints: ['src/start/store-bytecode.ts'], write: false });
execFileSync(process.execPath, ['-'], { input: outputFiles[0].text, stdio: 'pipe' });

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
