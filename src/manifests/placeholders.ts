// Flux and clusterctl fill in `${VAR}` after syncguard has run. `$${VAR}` is an escape.
const PLACEHOLDER = /(?<!\$)\$\{[A-Za-z_]/;

export function hasPlaceholder(text: string): boolean {
  return text.includes('${') && PLACEHOLDER.test(text);
}

/** A string that stands for a value of any type: a placeholder, or SOPS ciphertext. */
export function isOpaque(value: unknown): boolean {
  return typeof value === 'string' && (hasPlaceholder(value) || value.startsWith('ENC['));
}

function literalEnds(text: string): [start: string, end: string] {
  if (text.startsWith('ENC[')) return ['', ''];
  if (!hasPlaceholder(text)) return [text, text];
  return [text.slice(0, text.indexOf('${')), text.slice(text.lastIndexOf('}') + 1)];
}

function withoutPlaceholdersOf(text: string, other: string): string {
  return text.replace(/\$\{\w+\}/g, (placeholder) =>
    other.includes(placeholder) ? `<${placeholder.slice(2, -1)}>` : placeholder,
  );
}

/** Whether some substitution could make the two equal. */
export function mayEqual(a: string, b: string): boolean {
  if (a === b) return true;
  if (!isOpaque(a) && !isOpaque(b)) return false;
  // A variable that is on both sides has one value, so it cannot make up a difference.
  const [left, right] = [withoutPlaceholdersOf(a, b), withoutPlaceholdersOf(b, a)];
  const [startA, endA] = literalEnds(left);
  const [startB, endB] = literalEnds(right);
  if (isOpaque(left) && isOpaque(right)) {
    return (startA.startsWith(startB) || startB.startsWith(startA)) && (endA.endsWith(endB) || endB.endsWith(endA));
  }
  const fits = (text: string, start: string, end: string): boolean =>
    text.startsWith(start) && text.slice(start.length).endsWith(end);
  return isOpaque(left) ? fits(right, startA, endA) : isOpaque(right) && fits(left, startB, endB);
}
