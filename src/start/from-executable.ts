// This runs once, when the executable is packaged. Each run of that starts from a snapshot of the heap that is left.
// So a module that the warm-up loads must not read the environment, the clock or the machine until it is called.
import { getRawAsset } from 'node:sea';
import { startupSnapshot } from 'node:v8';
import { isCalledAsHelm, relayCall } from '../render/helm-stand-in.ts';
import { inFolder, loadProgram, type ReadFile } from './loader.ts';
import { warmUp } from './warm-up.ts';

/** The files of the build that the packager puts in. */
declare const ASSETS: string[];

let read: ReadFile = inFolder('dist');
const program = loadProgram((name) => read(name));
void warmUp(program);

startupSnapshot.setDeserializeMainFunction(() => {
  // Node would open its debugger on this signal.
  process.on('SIGUSR1', () => {});
  read = (name) => (ASSETS.includes(name) ? Buffer.from(getRawAsset(name) as ArrayBuffer) : undefined);
  void (isCalledAsHelm() ? relayCall() : program.main(process.argv.slice(1)));
});
