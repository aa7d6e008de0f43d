export const MIB = 1024 * 1024;

export const LIMITS = {
  /** Of one input: stdin, or a file. */
  bytes: 128 * MIB,
  /** Of one document, or item of a List, that needs an edit: the parser that gives positions takes about 100 times its size in memory. */
  editedDocumentBytes: 16 * MIB,
  depth: 200,
  /** Places in one document that only kubectl's dialect allows. Each costs another reading. */
  respellings: 100,
  /** In a repository, a Flux source or a chart. */
  files: 500_000,
  /** Values and characters that aliases and merge keys may add to one input. */
  aliasExpansion: 10_000_000,
} as const;
