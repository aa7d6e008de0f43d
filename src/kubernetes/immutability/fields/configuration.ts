import { isMapping, type Mapping } from '../../../manifests/value.ts';
import { rows, type Maybe, type Row } from './row.ts';

const sealed: Row = {
  when: ({ old }) => old.immutable === true,
  advice: 'Or give it a new name for each change, as a kustomize generator does.',
};

function secretData(data: Maybe, { stringData }: Mapping, old: Mapping): Mapping {
  const encode = (text: Maybe): Maybe =>
    typeof text === 'string' && !/\$\{|^ENC\[/.test(text) ? Buffer.from(text).toString('base64') : text;
  const stored = Object.entries(isMapping(data) ? data : {}).map(
    ([key, text]) => [key, typeof text === 'string' ? text.replace(/[\r\n]/g, '') : text] as const,
  );
  const folded = (texts: Maybe): (readonly [string, Maybe])[] =>
    Object.entries(isMapping(texts) ? texts : {}).map(([key, text]) => [key, encode(text)] as const);
  // stringData is only ever written, so a key that leaves it stays in data.
  return Object.fromEntries([...folded(old.stringData), ...stored, ...folded(stringData)]);
}

export const CONFIGURATION_FIELDS = [
  ...rows('ConfigMap', ['immutable', 'data', 'binaryData'], sealed),
  ...rows('Secret', 'type', { default: 'Opaque' }),
  ...rows('Secret', 'immutable', sealed),
  ...rows('Secret', 'data', { ...sealed, view: secretData, secret: true }),
];
