// Starting a program copies the starter's memory map, which in the controller costs a third as much as a small
// build, and holds up all other work. So a small process of its own starts kustomize and Helm.
import { spawn, type ChildProcess } from 'node:child_process';
import { CannotRun } from '../errors.ts';
import { launchHere, type Command, type Ending, type Launch } from '../render/launch.ts';

interface Question {
  id: number;
  command: Command;
}

interface Answer {
  id: number;
  ending: Ending;
}

export class Launcher {
  private child?: ChildProcess;
  private readonly waiting = new Map<number, { resolve: (ending: Ending) => void; reject: (error: Error) => void }>();
  private lastId = 0;

  readonly launch: Launch = (command) =>
    new Promise((resolve, reject) => {
      const id = ++this.lastId;
      this.waiting.set(id, { resolve, reject });
      (this.child ??= this.start()).send({ id, command } satisfies Question);
    });

  private start(): ChildProcess {
    // Where Node has a script's path, the single executable repeats its own name.
    const script = process.argv.slice(1, 2).filter((path) => path !== process.argv0);
    const child = spawn(process.execPath, [...process.execArgv, ...script, 'launcher'], {
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const onLost = (): void => {
      if (this.child !== child) return;
      this.child = undefined;
      for (const { reject } of this.waiting.values())
        reject(new CannotRun('the process that runs kustomize and Helm has ended', { retryable: true }));
      this.waiting.clear();
    };
    return child
      .on('message', ({ id, ending }: Answer) => {
        this.waiting.get(id)?.resolve(ending);
        this.waiting.delete(id);
      })
      .on('error', onLost)
      .on('disconnect', onLost);
  }
}

/** The other side. It ends with the controller, however that ends, and takes its programs along. */
export function serveLaunches(): Promise<never> {
  if (!process.connected) throw new CannotRun('only "syncguard controller" starts this command');
  process.on('message', ({ id, command }: Question) => {
    void launchHere(command).then((ending) => process.send?.({ id, ending } satisfies Answer));
  });
  return new Promise(() => process.on('disconnect', () => process.exit()));
}
