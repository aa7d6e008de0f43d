import { escapeUnit } from '../manifests/render.ts';

/** Control and direction characters, and the two ways that a line of a CI log becomes a workflow command. */
const ACTIVE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]|#(?=#\[)|:(?=:)(?<=^\s*:)/gu;

/** Manifests choose much of a message. What a terminal or a CI runner would act on is spelled out, so it stays text. */
export function plain(text: string): string {
  return text.replace(ACTIVE, escapeUnit);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function plainLines(text: string): string {
  return text.split('\n').map(plain).join('\n');
}
