import { appendFileSync, constants } from 'node:fs';

/** Where a failure's text goes when Helm 4 runs the plugin and no report file is named. */
export const HELM_REPORT_FILE = 'syncguard-report.txt';

export function isHelmPlugin(): boolean {
  return process.env.HELM_PLUGIN_NAME !== undefined;
}

/** Helm 4 throws a post-renderer's stderr away. This writes to Helm's own where Linux offers it, or else to the terminal. */
export function showPastHelm(text: string): void {
  for (const path of [`/proc/${process.ppid}/fd/2`, '/dev/tty']) {
    try {
      return appendFileSync(path, text, { flag: (constants.O_WRONLY | constants.O_APPEND) as unknown as string });
    } catch {
      // The report file has the same text.
    }
  }
}
