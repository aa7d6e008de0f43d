import type { Value } from './value.ts';

const WORDS = new Map<string, Value>([
  ...['', '~', 'null', 'Null', 'NULL'].map((word) => [word, null] as const),
  ...['y', 'Y', 'yes', 'Yes', 'YES', 'on', 'On', 'ON', 'true', 'True', 'TRUE'].map((word) => [word, true] as const),
  ...['n', 'N', 'no', 'No', 'NO', 'off', 'Off', 'OFF', 'false', 'False', 'FALSE'].map((word) => [word, false] as const),
  ...['.inf', '.Inf', '.INF', '+.inf', '+.Inf', '+.INF'].map((word) => [word, Infinity] as const),
  ...['-.inf', '-.Inf', '-.INF'].map((word) => [word, -Infinity] as const),
  ...['.nan', '.NaN', '.NAN'].map((word) => [word, NaN] as const),
]);
/** By character code, whether a word or a number can start so. Every key and value is typed, and few can. */
const MAY_START = new Uint8Array(128);
for (const start of [...WORDS.keys(), ...'0123456789+-.']) MAY_START[start.charCodeAt(0)] = 1;
const SMALL_DECIMAL = /^[1-9]\d{0,14}$/;
const INTEGER = /^([-+]?)(0x[\da-f]{1,32}|0b[01]{1,128}|0o?[0-7]{1,48}|0|[1-9]\d{0,19})$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/**
 * Types an unquoted scalar as kubectl does, which is neither YAML 1.1 nor 1.2: `yes` is true and
 * `0644` is octal, but `1:30`, dates and `12e4567` are strings.
 */
export function typePlainScalar(text: string): Value {
  if (text !== '' && !MAY_START[text.charCodeAt(0)]) return text;
  if (text.length <= 5 && WORDS.has(text)) return WORDS.get(text) as Value;
  if (!'0123456789+-.'.includes(text.charAt(0)) || text.startsWith('._')) return text;
  if (SMALL_DECIMAL.test(text)) return Number(text);
  const digits = text.replaceAll('_', '');
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude !== undefined) {
    const integer = BigInt(magnitude.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    if (Number.isSafeInteger(Number(integer))) return Number(integer);
    if (integer >= -(2n ** 63n) && integer < 2n ** 64n) return integer;
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}
