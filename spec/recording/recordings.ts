import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outcomeOf } from '../agents/scripted';
import { folder } from '../support/folders';

export const newFile = () => join(folder(), 'run.jsonl');

export const linesOf = (file) =>
  readFileSync(file, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Records a run. Its `replay` fails the spec if any live call is made. */
export async function recorded(run, options) {
  const file = newFile();
  const live = await outcomeOf(run, { ...options, record: file });
  const replay = async (more = {}, body = run, start = outcomeOf) => {
    const runner = jest.fn();
    const narrator = typeof options.narrator === 'function' ? runner : options.narrator;
    const { agents } = options;
    const outcome = await start(body, { agents, mode: 'replay', recording: file, runner, narrator, ...more });
    expect(runner).not.toHaveBeenCalled();
    return outcome;
  };
  return { file, live, replay };
}

/** The events of each task, times and ids aside. */
export function byTask({ events }) {
  const tasks = {};
  for (const { seq, timestamp, metadata, error, ...event } of events) {
    const { runId, spanId, parentSpanId, taskId, ...labels } = metadata;
    if (taskId) (tasks[taskId] ??= []).push({ ...event, labels, error: error?.message });
  }
  return tasks;
}
