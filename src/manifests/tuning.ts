import { setFlagsFromString } from 'node:v8';

const LONG_RUN_CHARACTERS = 200_000;

let parsed = 0;

/**
 * With its usual budget for inlining, V8 spends a quarter of a long run's CPU time on compiling. A short run is
 * left alone, because a changed flag voids the stored bytecode of whatever loads after it.
 */
export function tuneFor(text: string): void {
  const wasShort = parsed < LONG_RUN_CHARACTERS;
  parsed += text.length;
  if (wasShort && parsed >= LONG_RUN_CHARACTERS) setFlagsFromString('--max-inlined-bytecode-size-cumulative=150');
}
