import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { generatedFiles } from '../../scripts/generated.ts';
import { ROOT } from '../support/cli.ts';
import { suite } from '../support/suite.ts';

const test = suite('generated files');

for (const [path, content] of Object.entries(await generatedFiles())) {
  test(`${path} is what "npm run generate" writes`, () =>
    assert.fixture(readFileSync(join(ROOT, path), 'utf8'), content));
}
