import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { STORED_STEPS } from '../../src/steps/storedSteps';

// Add a new name here. One that is here is in users' recordings, and must stay.
const RELEASED =
  `amended, approval, attempts, base, begin, check, checks, commit, earlier diff, failed, failed in, files at start,
  files checked, files coded, folder, given back, guard history, head moved, intent, left in order, leftovers,
  list edits, list rules, merge, merge missing, merged, next round, outside, own changes, parent,
  passed over, paused, question, recheck, review, reworded, round, saved, set aside, set up again,
  skipped aside, skipped work, tasks, ticked, ticked by hand, too late, tree, try, unchanged, undo, unmerged, unticked,
  went on, whole background, words, work missing`.split(/,\s+/);

describe('the table of stored steps', () => {
  it('has exactly the released names', () => {
    expect(Object.keys(STORED_STEPS).sort()).toEqual(RELEASED);
  });

  it('names every memo in the recordings that the first release made', () => {
    const fixtures = join(__dirname, '../release/fixtures');
    const names = readdirSync(fixtures, { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith('.jsonl'))
      .flatMap((path) => readFileSync(join(fixtures, path), 'utf8').split('\n'))
      .filter((line) => line.includes('"topic":"harness:memo"'))
      .map((line) => JSON.parse(line).callId.replace(/^.*\/|#\d+$/g, ''));
    const isKnown = (name) => name in STORED_STEPS || name.replace(/ \S+$/, '') in STORED_STEPS;
    expect(names.length).toBeGreaterThan(20);
    expect(names.filter((name) => !isKnown(name))).toEqual([]);
  });
});
