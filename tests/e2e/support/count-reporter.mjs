/** A node:test reporter that writes {passed, failed, skipped} as JSON when the run ends. */
export default async function* count(events) {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for await (const { type, data } of events) {
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    if (data.skip !== undefined || data.todo !== undefined) counts.skipped++;
    else if (type === 'test:pass') counts.passed += data.details.type === 'suite' ? 0 : 1;
    // A parent that failed only through its subtests has been counted in them.
    else if (data.details.error?.failureType !== 'subtestsFailed') counts.failed++;
  }
  yield JSON.stringify(counts);
}
