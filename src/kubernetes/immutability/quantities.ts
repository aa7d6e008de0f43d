import type { Value } from '../../manifests/value.ts';

const QUANTITY = /^\+?(\d{0,30})(?:\.(\d{0,30}))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\d{1,2}))?$/;
/** From 10^-9, in steps of a thousand. */
const DECIMAL_SUFFIXES = 'num kMGTPE';
const BINARY_SUFFIXES = 'KMGTPE';

/** In thousandths, rounded up as the API server does. `undefined` if it is no quantity. */
export function parseQuantity(value: Value | undefined): bigint | undefined {
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'bigint') return undefined;
  const [, whole = '', fraction = '', binary, decimal = '', exponent] = QUANTITY.exec(String(value).trim()) ?? [];
  if (whole + fraction === '') return undefined;
  const power = 3 - fraction.length + (decimal ? DECIMAL_SUFFIXES.indexOf(decimal) * 3 - 9 : Number(exponent ?? 0));
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? BINARY_SUFFIXES.indexOf(binary) + 1 : 0);
  const scale = 10n ** BigInt(Math.abs(power));
  return power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
}

/** One spelling for each amount, so that `1024Mi` and `1Gi` compare equal as text. */
export function canonicalQuantity(value: Value | undefined): Value | undefined {
  const thousandths = parseQuantity(value);
  if (thousandths === undefined) return value;
  if (thousandths % 1000n !== 0n) return `${thousandths}m`;
  const spellings = [
    ...[...BINARY_SUFFIXES].map((suffix, index) => [`${suffix}i`, 1024n ** BigInt(index + 1)] as const),
    ...[...'kMGTPE'].map((suffix, index) => [suffix, 1000n ** BigInt(index + 1)] as const),
  ];
  const units = thousandths / 1000n;
  return spellings
    .filter(([, size]) => units % size === 0n)
    .map(([suffix, size]) => `${units / size}${suffix}`)
    .reduce((shortest, each) => (each.length < shortest.length ? each : shortest), String(units));
}
