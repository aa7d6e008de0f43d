// Usage: tsx test/run.ts FOLDER [TEXT IN THE FILE NAME]
import { readdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const [group, filter = ''] = process.argv.slice(2);
const folder = resolve(dirname(fileURLToPath(import.meta.url)), group);

// As uvu's own command does: queue the suites, and run them once every file is loaded.
globalThis.UVU_DEFER = 1;
const { exec } = await import('uvu');
const { suites, tally } = await import('./support/suite.ts');

let finished = false;
process.on('exit', () => {
  const failed = Math.max(tally.declared - tally.passed + tally.brokenHooks, finished && !process.exitCode ? 0 : 1);
  console.log(`${tally.passed} passed, ${failed} failed`);
  if (failed > 0 || tally.passed === 0) process.exitCode = 1;
});

const files = readdirSync(folder).filter((file) => file.endsWith('.test.ts') && file.includes(filter));
for (const [index, file] of files.sort().entries()) {
  globalThis.UVU_INDEX = index;
  globalThis.UVU_QUEUE.push([file]);
  await import(pathToFileURL(resolve(folder, file)).href);
  for (const start of suites.splice(0)) start();
}
await exec();
finished = true;
// A test that timed out may have left a handle open.
process.stdout.write('', () => process.exit());
