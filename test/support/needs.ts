/**
 * Whether a suite's prerequisite is missing, for `describe.skipIf`. It prints a notice if so.
 * With PAWL_TEST_NO_SKIP set, as in CI, it throws instead.
 */
export function lacks(prerequisite: unknown, howToGetIt: string): boolean {
  if (prerequisite) return false;
  if (process.env.PAWL_TEST_NO_SKIP) throw new Error(`This suite may not be skipped. ${howToGetIt}`);
  process.stderr.write(`Skipping a suite. ${howToGetIt}\n`);
  return true;
}
