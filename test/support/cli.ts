import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(ROOT, 'dist/syncguard.js');

const scratch = mkdtempSync(join(tmpdir(), 'syncguard-test-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** A new folder that holds the files, and is removed when the run ends. */
export function folderWith(files = {}) {
  return writeFiles(mkdtempSync(join(scratch, 'case-')), files);
}

/** An environment in which no program can find the user's own kubeconfig or cluster. */
export function isolatedEnv(extra = {}) {
  return { PATH: process.env.PATH, HOME: scratch, KUBECONFIG: join(scratch, 'no-kubeconfig'), ...extra };
}

/** Runs a program to its end. The promise's `child` is the process. */
export function run(command, args, { input = '', cwd = folderWith(), env = {}, ...options } = {}) {
  const child = spawn(command, args, { cwd, env: isolatedEnv(env), ...options });
  const done = new Promise((resolve, reject) => {
    const [stdout, stderr] = [[], []];
    child.stdout.on('data', (chunk) => stdout.push(chunk));
    child.stderr.on('data', (chunk) => stderr.push(chunk));
    child.stdin?.on('error', () => {}).end(input);
    child.on('error', reject);
    child.on('close', (status, signal) =>
      resolve({ status, signal, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() }),
    );
  });
  return Object.assign(done, { child });
}

/** Runs the built command. `files` are put into a new working directory. */
export function syncguard(args, { files, ...options } = {}) {
  return run(process.execPath, [BIN, ...args], { ...(files && { cwd: folderWith(files) }), ...options });
}
