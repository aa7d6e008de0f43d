// Compiling the bundle would take longer than a small run itself, so the build stores V8's bytecode beside it.
import { existsSync, readFileSync } from 'node:fs';
import { Script } from 'node:vm';
import type * as Main from '../main.ts';

export type Program = typeof Main;

/** `undefined` if the build has no such file. */
export type ReadFile = (name: string) => Buffer | undefined;

type Wrapper = (module: { exports: unknown }, require: (name: string) => unknown) => void;

/** Bytecode is only good for the Node that made it. */
export const bytecodeOf = (bundle: string): string =>
  `${bundle}.${process.version}-${process.platform}-${process.arch}`;

export function inFolder(folder: string): ReadFile {
  return (name) => (existsSync(`${folder}/${name}`) ? readFileSync(`${folder}/${name}`) : undefined);
}

/** `onLoad` is told of the main bundle, and of each library when a run first needs it. */
export function loadProgram(read: ReadFile, onLoad?: (bundle: string, script: Script) => void): Program {
  const modules = new Map<string, { exports: unknown }>();
  const load = (name: string): unknown => {
    const source = name.startsWith('lib/') && !modules.has(name) ? read(name) : undefined;
    if (source) {
      const script = new Script(source.toString(), { filename: name, cachedData: read(bytecodeOf(name)) });
      const module = { exports: {} };
      modules.set(name, module);
      onLoad?.(name, script);
      (script.runInThisContext() as Wrapper)(module, load);
    }
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- for Node's own modules
    return modules.get(name)?.exports ?? require(name);
  };
  return load('lib/main.js') as Program;
}
