import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { CannotRun, describeFileError } from '../errors.ts';
import { countLines, type Source } from './documents.ts';
import { LIMITS, MIB } from './limits.ts';

/** Reads a file, or stdin for `-`. A byte order mark stays in the text, to come out again. */
export async function readSource(path: string, name = path === '-' ? 'stdin' : path): Promise<Source> {
  const stream: Readable = path === '-' ? process.stdin : createReadStream(path, { highWaterMark: MIB });
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > LIMITS.bytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new CannotRun(`${name}: cannot read it: ${describeFileError(error)}`);
  }
  if (size > LIMITS.bytes) throw new CannotRun(`${name}: larger than the limit of ${LIMITS.bytes / MIB} MiB`);
  return decodeSource(name, Buffer.concat(chunks));
}

export function decodeSource(name: string, bytes: Buffer): Source {
  const text = bytes.toString();
  if (isUtf8(bytes)) return { name, text };
  const line = 1 + countLines(text, text.indexOf('\uFFFD'));
  throw new CannotRun(
    `${name}:${line}: the text is not UTF-8. Save it as UTF-8 (Windows PowerShell's > writes UTF-16)`,
  );
}
