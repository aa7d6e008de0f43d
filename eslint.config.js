import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

// A folder of src may import only from its own layer and those before it.
const layers = [
  ['manifests'],
  ['kubernetes'],
  ['baseline'],
  ['rules', 'replay', 'cluster-api'],
  ['config'],
  ['pipeline'],
  ['cluster', 'lock', 'report', 'render', 'charts'],
  ['explain', 'apps', 'migrate', 'scan'],
  ['hosts', 'repository'],
  ['controller'],
  ['commands'],
  ['cli'],
  ['start'],
];

export default defineConfig(
  { ignores: ['dist', 'release', '.tools'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: ['src/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  layers.slice(0, -1).map((layer, index) => ({
    files: layer.map((folder) => `src/${folder}/**/*.ts`),
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: `^(\\.\\./)+(${layers
                .slice(index + 1)
                .flat()
                .join('|')})/`,
            },
          ],
        },
      ],
    },
  })),
);
