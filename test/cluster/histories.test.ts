// For a longer search: HISTORY_RUNS=500 HISTORY_SEED=1000. HISTORY_LOGS names a folder for the log of each that fails.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { build } from 'esbuild';
import { COMMON } from '../../scripts/bundle.js';
import { folderWith, ROOT } from '../support/cli.ts';
import { historyOf } from '../support/histories.ts';
import { play } from '../support/play.ts';
import { suite } from '../support/suite.ts';

const runs = Number(process.env.HISTORY_RUNS ?? 10);
const first = Number(process.env.HISTORY_SEED ?? 1);
const test = suite('histories', { seconds: 600 + 30 * runs });

async function faultsIn(seeds, bin?) {
  const limit = pLimit(6);
  const playOne = async (seed) => {
    const { faults, log, counts, history } = await play(historyOf(seed), bin);
    if (faults.length > 0 && process.env.HISTORY_LOGS)
      writeFileSync(join(process.env.HISTORY_LOGS, `${seed}.log`), [history.baseline, ...log, ...faults].join('\n'));
    return { counts, faults: faults.map((fault) => `seed ${seed}, ${history.baseline}: ${fault}`) };
  };
  const results = await Promise.all(seeds.map((seed) => limit(playOne, seed)));
  const total = (key) => results.reduce((sum, { counts }) => sum + counts[key], 0);
  const totals = Object.keys(results[0].counts).map((key) => `${total(key)} ${key}`);
  const failed = results.filter(({ faults }) => faults.length > 0).length;
  console.log(`\n${seeds.length} histories, ${failed} with faults: ${totals.join(', ')}`);
  assert.ok(total('edits') > 0);
  return results.flatMap(({ faults }) => faults);
}

const seeds = Array.from({ length: runs }, (_, index) => first + index);

test('no Service loses its pods through syncguard', async () => assert.deepEqual(await faultsIn(seeds), []));

test('control: with the replay switched off, some do', async () => {
  const bin = join(folderWith(), 'syncguard.cjs');
  const stdin = { contents: "import { main } from './src/main.ts'; main(process.argv.slice(1));", resolveDir: ROOT };
  const { text } = (await build({ ...COMMON, minify: false, stdin, write: false })).outputFiles[0];
  writeFileSync(bin, text.replace(/function replay\(\w+, \w+\) \{/, '$& return [];'));
  assert.notEqual(readFileSync(bin, 'utf8'), text);
  const faults = await faultsIn(seeds, bin);
  assert.ok(faults.some((fault) => fault.endsWith('had no endpoints')));
});
