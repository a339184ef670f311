// One small list of each format, with three tasks of which the first is done. «a|b» is a before a tick and b after it.
// The marks of the second task come before ¶, and those of the third after it.
const SAMPLES = {
  headings: {
    'plan.md': `# Lamp

### Task 1: Add the switch

- [x] write it

### Task 2: Add the dimmer 🙂

**Files:** \`dimmer.js\`

- [x] sketch it
- [« |x»] write it
  - [«~|x»] test it
¶
### Task 3: Add the timer«| ✅»

It counts down.

## Success criteria

- [ ] The room is bright
`,
  },
  conductor: {
    'plan.md': `## Phase 1: Lamp

- [x] Task: Add the switch
  - [ ] Tidy up
- [«~|x»] Task: Add the dimmer 🙂
  - [x] Sketch it
  - [« |x»] Write it¶
- [« |x»] Task: Add the timer
`,
  },
  bmad: {
    'story.md': `# Story 1.1: Lamp

## Tasks / Subtasks

- [x] Task 1: Add the switch
- [« |x»] Task 2: Add the dimmer 🙂
  - [« |x»] 2.1 Write it¶
- [« |x»] Task 3: Add the timer

## QA Results

- [ ] Perhaps add colours
`,
  },
  backlog: {
    'tasks/task-1 - Switch.md': '---\nid: task-1\ntitle: Add the switch\nstatus: Done\n---\n',
    'tasks/task-2 - Dimmer.md': `---
id: task-2
title: Add the dimmer 🙂
status:   «In Progress|Done» # by the board
assignee: @script
dependencies:
  - task-1
---

## Acceptance Criteria
<!-- AC:BEGIN -->
- [« |x»] #1 It dims
- [x] #2 It is small
<!-- AC:END -->
`,
    'tasks/task-10 - Timer.md': `¶---\nid: task-10\ntitle: Add the timer\nstatus: '«To Do|Done»'\n---\n`,
  },
  prd: {
    'prd.json': `{"userStories":[
  {"id":"US-1","title":"Add the switch","priority":1,"passes":true},
  { "id": "US-2", "passes" :«false|true», "title": "Add the dimmer 🙂", "priority": 2.0 },¶
  {
    "id": "US-3",
    "title": "Add the timer",
    "priority": 3«|,
    "passes": true»
  }
]}
`,
  },
  'task-master': {
    'tasks.json': `{"master": {"tasks": [
  {"id": 1, "title": "Add the switch", "status": "done"},
  {"id": 2, "title": "Add the dimmer 🙂", "status": "«in-progress|done»", "dependencies": [1]},¶
  {"id": 3, "title": "Add the timer", "status": "«pending|done»", "subtasks": []}
]}}
`,
  },
};

/** The format's name, the path of its list, and its files with the first `done` tasks ticked. */
export const samples = Object.entries(SAMPLES).map(([format, files]) => {
  const render = (text, done) =>
    text
      .split('¶')
      .map((part, at) => part.replace(/«([^|]*)\|([^»]*)»/g, done > at + 1 ? '$2' : '$1'))
      .join('');
  const withDone = (done) =>
    Object.fromEntries(Object.entries(files).map(([name, text]) => [name, render(text, done)]));
  return [format, Object.keys(files)[0].split('/')[0], withDone] as const;
});
