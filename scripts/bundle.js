// How esbuild bundles the source, for the build and for the single executable.
export const COMMON = {
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  minify: true,
  legalComments: 'none',
  // A script that the loader compiles has no import().
  supported: { 'dynamic-import': false },
};
