// kustomize hands a kustomization's text to Helm as arguments, where it could name a program or any file, and a remote
// base's text cannot be seen beforehand. So kustomize is given a stand-in for Helm, which passes each call to here.
import { AsyncResource } from 'node:async_hooks';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { isAbsolute, join, posix } from 'node:path';
import { parseArgs, type ParseArgsConfig } from 'node:util';
import { readyFolder } from '../charts/dependencies.ts';
import { CannotRun, messageOf, outOfSight } from '../errors.ts';
import { attempt, inScratch, isWithin, realPath, relativePath, writeFiles } from '../files.ts';
import type { Source } from '../manifests/documents.ts';
import { HELM_CALLS, RELAY_VARIABLE, STAND_IN_SCRIPT } from './helm-stand-in.ts';
import { helmTemplate } from './helm-template.ts';
import { runProgram, type ProgramOptions } from './program.ts';
import { DiskTree } from './read-tree.ts';
import type { StagedSpec } from './staged.ts';
import { pathFrom, type TreeFile } from './tree.ts';

const [text, texts, flag] = [{ type: 'string' }, { type: 'string', multiple: true }, { type: 'boolean' }] as const;

/** A build's calls, with the folders that it may name. */
interface Build {
  spec: StagedSpec;
  copy: string;
  /** Where kustomize keeps remote bases and merged values. */
  temporary: string;
  program: string;
}

function parsed<Options extends ParseArgsConfig['options']>(
  args: string[],
  options: Options,
): ReturnType<typeof parseArgs<{ options: Options; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch {
    throw new CannotRun('a setting of one of its charts starts with -, and would pass for a flag of Helm');
  }
}

function placeOf(path: string, { copy, temporary }: Build): [tree: DiskTree, path: string] {
  const real = isAbsolute(path) ? realPath(path) : undefined;
  const root = real === undefined ? undefined : [copy, temporary].find((each) => isWithin(each, real));
  if (root === undefined) throw new CannotRun('one of its charts, or a value file, is outside the repository');
  return [new DiskTree(root), pathFrom('', relativePath(root, real as string)) as string];
}

async function pull(args: string[], build: Build): Promise<string> {
  const { values, positionals } = parsed(args, { untar: flag, untardir: text, repo: text, version: text, devel: flag });
  const [chart = ''] = positionals;
  const [url, name] = values.repo ? [values.repo, chart] : [posix.dirname(chart), posix.basename(chart)];
  const [tree, path] = placeOf(join(values.untardir ?? '', name), build);
  // The copy's files were checked before the build, so only a remote base gets any more.
  if (!build.spec.store || tree.root !== build.temporary)
    throw outOfSight(`a build changes the name, version or place of the chart ${name}. Write those out`);
  const files = await build.spec.store.find({
    url,
    name,
    version: values.version ?? (values.devel ? '>0.0.0-0' : '*'),
  });
  await attempt(`cannot unpack the chart ${name}`, () => Promise.resolve(files.writeTo(join(tree.root, path))));
  return '';
}

async function template(args: string[], build: Build): Promise<string> {
  const { values, positionals } = parsed(args, {
    values: { ...texts, short: 'f' },
    ...{ namespace: text, 'name-template': text, 'api-versions': texts, 'kube-version': text, 'generate-name': flag },
    ...{ 'include-crds': flag, 'skip-tests': flag, 'no-hooks': flag, debug: flag, devel: flag },
  });
  const { values: files = [], namespace = 'default', ...rest } = values;
  if (/\{\{.*\b(env|expandenv|getHostByName)\b/s.test(rest['name-template'] ?? ''))
    throw new CannotRun("a chart's nameTemplate may not read the environment");
  const fileAt = (name: string): TreeFile => {
    const [tree, path] = placeOf(name, build);
    const file = tree.files.get(path);
    if (file) return file;
    throw new CannotRun(`the value file ${path} is not there`);
  };
  const [tree, path] = placeOf(positionals.at(-1) ?? '', build);
  const spec = {
    chart: readyFolder(tree.subtree(path)),
    release: positionals.at(-2),
    namespace,
    values: files.map(fileAt),
    flags: Object.entries(rest).flatMap(([key, value]) => [value].flat().map((each) => `--${key}=${each}`)),
    timeoutSeconds: build.spec.timeoutSeconds,
  };
  return (await helmTemplate(spec, build.program)).text;
}

/** kustomize only checks that the major version is one that it knows. */
const CALLS = { version: () => Promise.resolve('v3.0.0\n'), pull, template };

export function buildWithHelm(spec: StagedSpec, options: ProgramOptions & { copy: string }): Promise<Source> {
  return inScratch(async (scratch) => {
    const temporary = join(scratch, 'tmp');
    const own = parseArgs({ args: [...spec.flags], options: { 'helm-command': text }, strict: false }).values;
    const build = { spec, copy: options.copy, temporary, program: String(own['helm-command'] ?? 'helm') };
    const failure = new AbortController();
    const answers: Promise<unknown>[] = [];
    const answer = AsyncResource.bind(async (socket: Socket, line: string): Promise<void> => {
      try {
        const [call, ...args] = JSON.parse(line) as [(typeof HELM_CALLS)[number], ...string[]];
        socket.end(await CALLS[call](args, build));
      } catch (error) {
        failure.abort(error);
        socket.end();
      }
    });
    const server = createServer((socket) => {
      let line = '';
      socket.setEncoding('utf8').on('error', () => undefined);
      socket.on('data', (chunk: string) => (line += chunk).endsWith('\n') && answers.push(answer(socket, line)));
    });
    const address = join(process.platform === 'win32' ? '\\\\?\\pipe' : '', scratch, 'socket');
    try {
      mkdirSync(temporary);
      await writeFiles(scratch, {
        'package.json': '{}',
        ...Object.fromEntries(HELM_CALLS.map((call) => [call, STAND_IN_SCRIPT])),
      });
      await once(server.listen(address), 'listening');
    } catch (error) {
      throw new CannotRun(`cannot prepare the build: ${messageOf(error)}`);
    }
    const flags = [...spec.flags, '--enable-helm', `--helm-command=${process.execPath}`];
    const env = { ...options.env, [RELAY_VARIABLE]: address, TMPDIR: temporary, TMP: temporary };
    try {
      return await runProgram('kustomize', ['build', ...flags, options.cwd], { ...options, cwd: scratch, env });
    } finally {
      server.close();
      await Promise.all(answers);
      // A call that failed gave no objects, which kustomize may have taken for a chart that has none.
      failure.signal.throwIfAborted();
    }
  });
}
