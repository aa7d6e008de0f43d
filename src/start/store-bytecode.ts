// The last step of the build.
import { writeFileSync } from 'node:fs';
import type { Script } from 'node:vm';
import { bytecodeOf, inFolder, loadProgram } from './loader.ts';
import { warmUp } from './warm-up.ts';

const scripts = new Map<string, Script>();
const program = loadProgram(inFolder('dist'), (bundle, script) => scripts.set(bundle, script));
const WITH_CONFIG = ['--config', 'examples/cluster-api/cluster-class-denied/syncguard.yaml', '--propagate', 'team'];

void warmUp(program, WITH_CONFIG).then(() => {
  for (const [bundle, script] of scripts) writeFileSync(`dist/${bytecodeOf(bundle)}`, script.createCachedData());
});
