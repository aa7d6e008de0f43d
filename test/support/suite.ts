import { suite as uvuSuite } from 'uvu';

export const tally = { declared: 0, passed: 0, brokenHooks: 0 };
export const suites = [];

/** uvu has no time limit of its own. This one is for tests that hang, and says nothing about speed. */
async function settle(work, seconds) {
  let timer;
  const expired = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`did not settle within ${seconds} s`)), seconds * 1000);
  });
  try {
    await Promise.race([Promise.resolve().then(work), expired]);
  } finally {
    clearTimeout(timer);
  }
}

/** A uvu suite that the runner starts and counts. `TEST_NAME=text` keeps only the tests whose name holds the text. */
export function suite(name, { seconds = 120 } = {}) {
  const inner = uvuSuite(name);
  let size = 0;
  suites.push(() => size > 0 && inner.run());

  // uvu swallows what a hook throws, and then reports the suite as passed.
  const hook = (register) => (work) =>
    register(() =>
      settle(work, seconds).catch((error) => {
        tally.brokenHooks++;
        console.error(`\n${name}: a hook failed:`, error);
        throw error;
      }),
    );
  const test = (title, work) => {
    if (!title.includes(process.env.TEST_NAME ?? '')) return;
    size++;
    tally.declared++;
    inner(title, async () => {
      await settle(work, seconds);
      tally.passed++;
    });
  };
  return Object.assign(test, { before: hook(inner.before), after: hook(inner.after) });
}
