import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';

// To prepare a git URL, npm runs `npm install` in a temporary clone. That run inherits --global, so it
// installs none of the build's dependencies, and links the global package to the clone that is about to go.
const {
  npm_config_global: isGlobal,
  npm_config_global_prefix: prefix = '',
  _PACOTE_NO_PREPARE_: isClone,
} = process.env;
if (isClone && isGlobal === 'true') {
  const link = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules/syncguard');
  if (existsSync(link) && realpathSync(link) === process.cwd()) {
    unlinkSync(link);
    mkdirSync(link);
  }
  execSync('npm ci --global=false --include=dev --ignore-scripts', { stdio: 'inherit' });
}
await import('./build.js');
