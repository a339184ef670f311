import {
  describeFields,
  fieldsOf,
  findField,
  itemsOf,
  type Node,
  parseJson,
  requireTitle,
  textOf,
  toFieldMark,
} from '../records/json';
import { type TaskRecord, toReading } from '../records/toReading';
import { type State, toState } from '../statusWords';
import { type TaskFile, unsupported } from '../TaskFile';
import type { TaskFormat } from '../TaskFormat';
import { addWarnings, collectWarnings } from '../warnings';

/** The keys under which a story says that it is done. */
export const FLAGS = ['passes', 'passed', 'done', 'complete', 'completed'];
const NEEDS = ['dependson', 'dependencies', 'blockedby'];
const PRIORITIES = ['critical', 'high', 'medium', 'low'];

/** Ralph's prd.json: a task is a user story, the most urgent first, and `passes` says that it is done. */
export const prd: TaskFormat = {
  name: 'prd',
  // It comes last among the readers of JSON, and says what an unknown file lacks.
  recognises: (file) => file.as(parseJson) !== undefined,
  read(file, first) {
    const root = file.as(parseJson);
    const stories = findStories(file, root);
    const ranks = new Map(
      stories.map((story) => [story, rankOf(textOf(file, findField(story, 'priority')))]),
    );
    const flag = FLAGS.find((key) => stories.some((story) => findField(story, key)));
    const hasStatus = stories.some((story) => findField(story, 'status'));
    const records = stories
      .toSorted((a, b) => ranks.get(a)! - ranks.get(b)!)
      .map((story) => toRecord(file, story, flag ?? (hasStatus ? 'status' : 'passes')));
    const about = ['project', 'name', 'description'].flatMap(
      (key) => textOf(file, findField(root, key)) ?? [],
    );
    const reading = toReading(records, { first, preamble: about.join('\n\n') });
    const others = fieldsOf(root).filter(
      ([, array]) => array.children !== stories && itemsOf(array).some((item) => findField(item, ...FLAGS)),
    );
    const warnings = collectWarnings((warn) => {
      for (const [key, { offset }] of others)
        warn(
          { line: file.lineAt(offset) + 1 },
          `the items of "${key}" are left out. Move them among the stories to have them done.`,
        );
    });
    addWarnings(reading.list, warnings);
    return reading;
  },
};

function findStories(file: TaskFile, root: Node | undefined): Node[] {
  const named = findField(root, 'userstories', 'stories');
  if (named?.type === 'array') return itemsOf(named);
  const hasState = (array?: Node): boolean =>
    itemsOf(array).some((item) => findField(item, ...FLAGS, 'status'));
  const arrays = [root, ...fieldsOf(root).map(([, value]) => value)].filter(hasState);
  const isNested = itemsOf(arrays[0]).some((item) => fieldsOf(item).some(([, value]) => hasState(value)));
  if (arrays.length === 1 && !isNested) return itemsOf(arrays[0]);
  const remedy =
    'Keep them in one array: "userStories", as in Ralph\'s prd.json, or "tasks", as in Task Master\'s tasks.json.';
  throw unsupported(
    file.name,
    file.lineAt((arrays.at(-1) ?? root)?.offset ?? 0),
    'it is not clear which are the tasks in this JSON',
    remedy,
  );
}

/** Lowest first: 1, "P1" and "high" are alike. */
function rankOf(priority = ''): number {
  const number = /^p?(-?\d+(?:\.\d+)?)$/i.exec(priority)?.[1];
  const word = PRIORITIES.indexOf(priority.toLowerCase());
  return number ? Number(number) : word >= 0 ? word : Number.MAX_SAFE_INTEGER;
}

/** `key` is the field in which the file says that a story is done. */
function toRecord(file: TaskFile, story: Node, key: string): TaskRecord {
  const { key: titleKey, title } = requireTitle(file, story, 'title', 'name', 'description', 'story');
  const value = findField(story, key);
  const state = stateOf(file, story, value);
  const [done, open] = key === 'status' ? ['"done"', '"pending"'] : ['true', 'false'];
  return {
    id: textOf(file, findField(story, 'id')),
    title,
    state,
    line: file.lineAt(story.offset) + 1,
    details: describeFields(file, story, [
      'id',
      titleKey,
      'priority',
      'status',
      'notes',
      'completionnotes',
      ...FLAGS,
      ...NEEDS,
    ]),
    notes: textOf(file, findField(story, 'notes')),
    needs: itemsOf(findField(story, ...NEEDS)).flatMap((id) => textOf(file, id) ?? []),
    marks: [toFieldMark(file, story, value, { key, isDone: state === 'done', done, open })],
    subtasks: [],
  };
}

function stateOf(file: TaskFile, story: Node, value: Node | undefined): State {
  const word = textOf(file, value ?? findField(story, 'status')) ?? '';
  if (value?.value === true || /^true$/i.test(word) || toState(word) === 'done') return 'done';
  if (findField(story, 'skipped', 'skip')?.value === true) return 'skipped';
  const states = [word, textOf(file, findField(story, 'status')) ?? ''].map(toState);
  return states.find((state) => state === 'skipped' || state === 'waiting') ?? 'open';
}
