// Those of Kubernetes' CEL libraries that compare an old value with a new one. A rule that calls any other is not evaluated.
import type { Environment } from '@marcbachmann/cel-js';
import ipaddr from 'ipaddr.js';
import { isIP } from 'node:net';
import { RE2JS } from 're2js';
import { parseQuantity } from '../../quantities.ts';

class Quantity {
  constructor(readonly thousandths: bigint) {}
}

class Address {
  constructor(
    readonly family: 4 | 6,
    readonly bits: bigint,
  ) {}
}

class Range {
  constructor(
    readonly address: Address,
    readonly prefix: bigint,
  ) {}

  contains({ family, bits }: Address): boolean {
    const free = (family === 4 ? 32n : 128n) - this.prefix;
    return family === this.address.family && bits >> free === this.address.bits >> free;
  }
}

/** The rule then counts as not evaluated. */
export function required<Result>(result: Result | undefined): Result {
  if (result === undefined) throw new Error('not known');
  return result;
}

const toQuantity = (text: string): Quantity => new Quantity(required(parseQuantity(text)));

function toAddress(text: string): Address | undefined {
  const family = isIP(text);
  if ((family !== 4 && family !== 6) || text.includes('%')) return undefined;
  const parsed = ipaddr.parse(text);
  if (parsed.range() === 'ipv4Mapped') return undefined;
  return new Address(family, BigInt(`0x${Buffer.from(parsed.toByteArray()).toString('hex')}`));
}

function toRange(text: string): Range | undefined {
  const [, start = '', prefix = ''] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const address = toAddress(start);
  return address && Number(prefix) <= (address.family === 4 ? 32 : 128)
    ? new Range(address, BigInt(prefix))
    : undefined;
}

const signOf = (number: bigint): bigint => (number < 0n ? -1n : number > 0n ? 1n : 0n);
const covers = (range: Range, other: Range): boolean => range.prefix <= other.prefix && range.contains(other.address);

function numbersIn(list: unknown[]): bigint[] {
  return required(list.every((each) => typeof each === 'bigint') ? list : undefined);
}

export function addExtensions(environment: Environment, spend: (steps: number) => void): void {
  const functions = {
    'quantity(string): Quantity': toQuantity,
    // Text that is not read here may still be a quantity, such as a negative one.
    'isQuantity(string): bool': (text: string) => /^[-+.\d]/.test(text) && Boolean(toQuantity(text)),
    'Quantity.compareTo(Quantity): int': (a: Quantity, b: Quantity) => signOf(a.thousandths - b.thousandths),
    'Quantity.isGreaterThan(Quantity): bool': (a: Quantity, b: Quantity) => a.thousandths > b.thousandths,
    'Quantity.isLessThan(Quantity): bool': (a: Quantity, b: Quantity) => a.thousandths < b.thousandths,
    'Quantity.add(Quantity): Quantity': (a: Quantity, b: Quantity) => new Quantity(a.thousandths + b.thousandths),
    'Quantity.sub(Quantity): Quantity': (a: Quantity, b: Quantity) => new Quantity(a.thousandths - b.thousandths),
    'Quantity.asApproximateFloat(): double': ({ thousandths }: Quantity) => Number(thousandths) / 1000,
    'Quantity.asInteger(): int': ({ thousandths }: Quantity) =>
      required(thousandths % 1000n === 0n ? thousandths / 1000n : undefined),
    'ip(string): Address': (text: string) => required(toAddress(text)),
    'isIP(string): bool': (text: string) => toAddress(text) !== undefined,
    'Address.family(): int': ({ family }: Address) => BigInt(family),
    'cidr(string): Range': (text: string) => required(toRange(text)),
    'isCIDR(string): bool': (text: string) => toRange(text) !== undefined,
    'Range.ip(): Address': ({ address }: Range) => address,
    'Range.prefixLength(): int': ({ prefix }: Range) => prefix,
    'Range.containsIP(Address): bool': (range: Range, address: Address) => range.contains(address),
    'Range.containsIP(string): bool': (range: Range, text: string) => range.contains(required(toAddress(text))),
    'Range.containsCIDR(Range): bool': covers,
    'Range.containsCIDR(string): bool': (range: Range, text: string) => covers(range, required(toRange(text))),
    'list.sum(): int': (list: unknown[]) => numbersIn(list).reduce((a, b) => a + b, 0n),
    'list.min(): int': (list: unknown[]) => numbersIn(list).reduce((a, b) => (a < b ? a : b)),
    'list.max(): int': (list: unknown[]) => numbersIn(list).reduce((a, b) => (a > b ? a : b)),
    'string.replace(string, string): string': (text: string, from: string, to: string) => {
      spend((text.length * to.length) / 100);
      return text.replaceAll(from, () => to);
    },
    // The library's own is JavaScript's, which has another syntax and can take for ever.
    'matches(string, string): bool': (text: string, pattern: string) => {
      const compiled = RE2JS.compile(pattern);
      spend(((text.length + 100) * compiled.programSize()) / 10);
      return compiled.matcher(text).find();
    },
  };
  environment.registerType('Quantity', Quantity).registerType('Address', Address).registerType('Range', Range);
  for (const [signature, handler] of Object.entries(functions)) environment.registerFunction(signature, handler);
}
