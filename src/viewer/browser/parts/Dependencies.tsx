import type { VNode } from 'preact';
import type { TaskOverview } from '../../../sinks/overview/TaskTable';
import { type Bar, barState } from '../model/Bar';
import { BAR_STATE_LABELS } from '../model/labels';
import { usePage } from './PageContext';
import { Paged } from './widgets';

/** The tasks that a task depends on, and those that depend on it. */
export function Dependencies({ task }: { task: Readonly<TaskOverview> }): VNode {
  const bars = [...usePage().timeline.tasks.values()];
  const needed = task.dependsOn.map((id) => bars.find(({ name }) => name === id) ?? id);
  const needing = bars.filter((bar) => bar.task?.dependsOn.includes(task.id));
  return (
    <>
      <TaskLinks title="Depends on" tasks={needed} />
      <TaskLinks title="Needed by" tasks={needing} />
    </>
  );
}

/** A task that is no part of this run, such as one that was done before it, is only an id. */
function TaskLinks({ title, tasks }: { title: string; tasks: (Bar | string)[] }): VNode | null {
  const { isRunning, reveal } = usePage();
  const renderTask = (task: Bar | string): VNode => {
    if (typeof task === 'string') return <span class="chip">{task}</span>;
    const state = barState(task, isRunning);
    return (
      <button class="chip" onClick={() => reveal(task)}>
        <i class={`sign ${state}`} role="img" aria-label={BAR_STATE_LABELS[state]} />
        {task.name}
      </button>
    );
  };
  return tasks.length === 0 ? null : (
    <div class="chips" role="group" aria-label={title}>
      <small>{title}</small>
      <Paged items={tasks} size={20}>
        {renderTask}
      </Paged>
    </div>
  );
}
