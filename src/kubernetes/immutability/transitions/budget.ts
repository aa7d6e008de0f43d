/** A step is about one comparison or one turn of a loop. The first is the server's own limit for a rule. */
const STEPS_FOR_A_RULE = 1_000_000;
const STEPS_FOR_A_RUN = 10_000_000;

/** One instance, since CEL goes on after an error and may meet it a million times. */
export const TOO_COSTLY = new Error('too costly');

/** Bounds the work that CRDs can cause in one run of the gate. It counts steps, so that a verdict does not rest on a clock. */
export class Budget {
  private ofRun = 0;
  private ofTask = 0;

  get isSpent(): boolean {
    return this.ofTask > STEPS_FOR_A_RULE || this.ofRun > STEPS_FOR_A_RUN;
  }

  /** Before each rule, and each object's defaults. */
  startTask(): void {
    this.ofTask = 0;
  }

  readonly spend = (steps: number): void => {
    if (this.isSpent) throw TOO_COSTLY;
    this.ofTask += steps;
    this.ofRun += Math.min(steps, STEPS_FOR_A_RULE);
    if (this.isSpent) throw TOO_COSTLY;
  };
}
