import { findSections, type Layout, type Section } from './markdown/findLayout';
import type { ParsedTask } from './ParsedTask';
import { anyOf, dropOpening, toPlain } from './wording';

const { raw } = String;

/** Every form has one of these words. Most tasks have none, which keeps a long list quick. */
const HINT = /fail|first|\bred\b|tdd|test-driven/i;

const TESTS = '(?:tests?|specs?|assertions?)';
const WORDS = raw`(?:[^\s,;:]{1,40} )`;
const FOR_NOW = raw`(?:first|initially|for now|at first|at this (?:point|stage)|until|before (?:any |the )?(?:implement|fix|cod|t\d)\w*|(?:against|on|with) (?:the )?(?:current|unfixed|existing)|\(red)`;
const EXPECTED =
  '(?:must|should|will|(?:is |are )?expected to)(?: all| still| initially)?(?: be written and| be written first and)?';
const CONFIRM = '(?:ensure|verify|confirm|check|make sure|watch|see|observe)(?: that)?';
const STOP = raw` ?(?:$|[.,;:)!\n–—]|- |because|for the (?:right|expected))`;
const ANY_TESTS = raw`(?:they|them|(?:these|this|the|all|new)(?: \w{1,12})? ${TESTS}|${TESTS})`;

/** Says that tests are to fail, as opposed to the thing that they test. */
const MUST_FAIL = anyOf(
  raw`\b(?:${EXPECTED}|${CONFIRM} (?:it|${ANY_TESTS})(?: all)?|${TESTS} (?:that|which)|verified to|written and(?: confirmed)?) fail(?:s|ing)? ${FOR_NOW}`,
  raw`(?:\b(?:${ANY_TESTS}|these|which|${TESTS} that) |(?:^|[(\n–—]|- ) ?)${EXPECTED} fail${STOP}`,
  raw`\b${CONFIRM} (?:${ANY_TESTS}(?: all)?(?: are)? (?:fail(?:s|ing)?|red)|red)${STOP}`,
  raw`\b(?:${TESTS} (?:that|which) |(?<!(?:that|which) ))initially fail|\bexpected: fail|\bred phase\b|\b${TESTS} (?:exist and|are written and) fail\b`,
);
/** The same with "it", which may as well be the product when the task speaks of bad input. */
const IT_MUST_FAIL = new RegExp(raw`\b(?:it ${EXPECTED} fail|${CONFIRM} it fails?)${STOP}`);
const BAD_INPUT = /\b(?:bad|invalid|wrong|missing|malformed|expired|unknown|empty|without)\b/;
const WRITES_FAILING = raw`\b(?:write|add|create) (?:an? |the )?${WORDS}?failing (?:(?!(?:to|for|in|on) )\S{1,40} ){0,6}${TESTS}\b`;
const OPENS_WITH_FAILING = new RegExp(`^${WRITES_FAILING}`);
/** Shows that "first" does not belong to the next word, as it does in "Test first name validation". */
const AFTER_FIRST = raw`(?:${STOP}| [^\w\s]| (?:for|in|before|and|then|to|with|per|so|approach|development|tdd)\b)`;
const COME_FIRST = anyOf(
  raw`\btests?-first\b(?![ -](?:run|time|load|launch|page))`,
  // Not "Show pinned tests first".
  raw`(?:^|[^\w\s] ?|\n|\b(?:write|writing|add|create|do|follow|use|using|with|tdd) ${WORDS}{0,4})tests? first${AFTER_FIRST}`,
  raw`\b(?:write|written) (?:these |them )?first${AFTER_FIRST}`,
  WRITES_FAILING,
  raw`^failing ${WORDS}{0,2}${TESTS}\b`,
);
const RED_MARK = anyOf(
  raw`\[(?:tdd[ :-]{1,2})?red\](?!\()`,
  // Not "Red: add the error colour".
  raw`^(?:\[[^\]]{0,30}\] ?){0,8}(?:tdd )?red(?: phase)?(?::| [–—-] )(?! ?(?:add|use|set|change|update|define)\b(?!.{0,200}(?:test|spec|assert|fail|case|coverage)))`,
);
const TDD = /\btdd\b|\btest-driven\b|\(red\)|(?:^|: )red$/;
const DENIED =
  /\b(?:no|not|non|without|skip)[ -](?:\w{1,12} ){0,2}(?:tdd|tests?[ -](?:first|driven))|\b(?:tdd|test-first) (?:is |was )?not\b/;

const MAKES_PASS = raw`\b(?:make|makes|making|get|until) ${WORDS}{0,4}(?:pass|green)\b`;
/** Goes on to the code that the tests are for. */
const IMPLEMENTS = anyOf(
  raw`(?:\bthen|\band|[,;.+→]|->|\n[^a-z\n]{0,20}(?:x\] )?(?:step \d+: )?) ?(?:implement|fix|(?:write|add) (?:the )?(?:minimal )?(?:code|implementation|fix))\b(?![/(:-]| (?:is|comes|later|nothing|in t\d|in task))`,
  raw`(?:\bthen|\band|[,;]|\n[^a-z\n]{0,20}) ?${MAKES_PASS}`,
  raw`\bthen (?:add|build|create|write|update|change) (?!${WORDS}{0,3}${TESTS}\b)`,
  raw`\bexpected: (?:all )?(?:tests? )?pass|\[green\]|(?:^|[\n.;] ?)[ -]{0,20}green:|\bred ?(?:→|->|-|/|then) ?green\b`,
);
const OTHER_WORK =
  /^(?:fix|repair|make|refactor|remove|delete|skip|investigate|debug|document|(?:re-?)?run|verify|ensure|confirm)\b/;
const BUILDS =
  /^(?:implement|build|wire|add|create|update|write|define|extend|modify|integrate|configure|set ?up|install)\b/;
const TEST_WORD = /(?<![a-z])(?:tests?|specs?(?![/.])|assertions?)(?![a-z])/;
const RUNS_TESTS = /^(?:(?:re-?)?run|verify|ensure|confirm|watch)\b/;
const TO_PASS = new RegExp(
  raw`\bto (?:pass (?:the|these|those) ${TESTS}|make ${WORDS}{0,3}(?:${TESTS}|them) pass)\b`,
);

/** Sets `testFirst` on the tasks that are to leave tests failing, by their own words or by what stands around them. */
export function markTestFirst(tasks: ParsedTask[], layout: Layout): void {
  const sections = findTestFirstSections(layout);
  const holdsTests = new Set([...sections].filter(({ title }) => isOnlyTests(toPlain(title))));
  tasks.forEach((task, at) => {
    const section = layout.sectionOf[at]!;
    const next = layout.sectionOf[at + 1] === section ? tasks[at + 1]!.description : '';
    const isImplied =
      sections.has(section) ||
      (task.parent !== undefined && tasks[task.parent]!.testFirst) ||
      (/pass/i.test(next) && TO_PASS.test(toPlain(next)));
    if (!isImplied && !HINT.test(task.description) && !HINT.test(task.details)) return;

    const description = toPlain(task.description);
    const [title, details] = [dropOpening(description), toPlain(task.details)];
    const text = `${title}\n${details}`;
    if (IMPLEMENTS.test(`${description}\n${details}`)) return;
    const isToFail = MUST_FAIL.test(text) || (IT_MUST_FAIL.test(text) && !BAD_INPUT.test(text));
    if (RED_MARK.test(description)) task.testFirst = true;
    else if (writesTests(title))
      task.testFirst = isImplied || isToFail || comesFirst(text) || /\(red\)/.test(description);
    // "Run the tests and see them fail" ends on red as well.
    else if (RUNS_TESTS.test(title)) task.testFirst = isToFail && (isImplied || TEST_WORD.test(title));
    // Under "Tests first", a task may name only the case: "GET /users returns 200".
    else task.testFirst = holdsTests.has(section) && !BUILDS.test(title) && !OTHER_WORK.test(title);
  });
}

/** Whether tests are what the task makes, rather than an addition to it, as in "Add the model with tests". */
function writesTests(title: string): boolean {
  const at = title.search(TEST_WORD);
  if (at < 0 || OTHER_WORK.test(title)) return false;
  if (OPENS_WITH_FAILING.test(title)) return true;
  const before = title.slice(Math.max(at - 200, 0), at);
  // In "Add the dimmer (tests first)", the tests are a remark on how to go about it.
  if (BUILDS.test(title) && /(?:[(;–—]|\. )(?: ?(?:tdd|write|the|failing|unit)[:,]?)* ?$/.test(before))
    return false;
  if (/^implement\b/.test(title) && before.split(' ').length > 3) return false;
  return !/\b(?:with|including|plus|(?<!unit |contract |integration )and) (?:its |unit |integration )?$|\b(?:pass|make|satisfy|so) (?:\S+ ){0,3}$/.test(
    before,
  );
}

function isOnlyTests(heading: string): boolean {
  return /\btests\b/.test(heading) && !/(?<!before (?:any )?)implement/.test(heading);
}

function comesFirst(plain: string): boolean {
  return COME_FIRST.test(plain) && !DENIED.test(plain);
}

/** The sections whose heading or prose asks for failing tests, and all that they enclose. */
function findTestFirstSections(layout: Layout): Set<Section> {
  const withTasks = [...new Set(layout.sectionOf)];
  const hasTasks = new Set(withTasks);
  const asks = (text: string): boolean => {
    const plain = HINT.test(text) ? dropOpening(toPlain(text)) : '';
    return MUST_FAIL.test(plain) || comesFirst(plain);
  };
  const stated = new Set(
    layout.sections.filter(
      ({ title, prose }) => asks(title) || prose.some(({ kind, text }) => kind !== 'code' && asks(text)),
    ),
  );
  const isTdd = (title: string): boolean => TDD.test(title) && !DENIED.test(title);
  // What stands under the file's title is about the whole list, which may also have tests that come last.
  const isTitle = (section: Section): boolean =>
    section.start < (layout.sections[2]?.start ?? Infinity) && section.level < 2 && !hasTasks.has(section);
  const found = findSections(
    layout,
    (section) =>
      section.level > 0 && !isTitle(section) && (stated.has(section) || isTdd(toPlain(section.title))),
  );
  if (stated.has(layout.sections[0]!) && hasTasks.has(layout.sections[0]!)) found.add(layout.sections[0]!);
  if (stated.size === 0) return found;

  // A list may say so once, and then put "Tests" before "Implementation" in each phase.
  const opensWith = (section: Section | undefined, pattern: RegExp): boolean =>
    pattern.test(dropOpening(toPlain(section?.title ?? '')));
  withTasks.forEach((section, at) => {
    if (
      opensWith(section, /^(?:\w+ )?tests\b/) &&
      opensWith(withTasks[at + 1], /^(?:core )?implementation\b/)
    )
      found.add(section);
  });
  return found;
}
