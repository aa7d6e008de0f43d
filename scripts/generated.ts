import { format } from 'prettier';
import * as z from 'zod';
import { RULE_IDS } from '../src/config/rules.ts';
import { configSchema } from '../src/config/schema.ts';
import { rulePage } from '../src/report/rule-page.ts';

const jsonSchema = (schema) =>
  `${JSON.stringify(z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }), null, 2)}\n`;

const RULES_INTRODUCTION = `# Rules

<!-- Generated from src/config/rules.ts by \`npm run generate\`. -->

An \`error\` refuses the sync, a \`warning\` or \`note\` does not, and \`fixed\` reports an edit. The [config](config.md) sets a rule's severity or turns it off, and \`syncguard.dev/ignore\` waives it for one object.
`;

/** Files that are derived from the source, by path. A test fails when one is stale. */
export async function generatedFiles() {
  return {
    'schema/config.schema.json': jsonSchema(configSchema),
    'docs/rules.md': await format([RULES_INTRODUCTION, ...RULE_IDS.map(rulePage)].join('\n'), { parser: 'markdown' }),
  };
}
