import { ParserAgent, wrapAgent } from '@openharness/sdk';
import { folder } from '../support/folders';
import { replying } from './scripted';

async function parse(files) {
  const [runner, told] = [replying('unused'), []];
  const { tasks } = await wrapAgent(ParserAgent, { runner, cwd: folder(files) })
    .on('narrative', ({ agent, text }) => told.push(`${agent}: ${text}`))
    .on('harness:status', ({ message, metadata }) => told.push(`${metadata.importance}: ${message}`))
    .run('tasks.md');
  return { tasks, told, requests: runner.requests };
}

describe('ParserAgent', () => {
  it("reads a file in the run's directory and tells of it, with no model", async () => {
    const { tasks, told, requests } = await parse({ 'tasks.md': '- [x] T001 One\n- [ ] T002 Two\n' });
    expect(tasks.map(({ id }) => id)).toEqual(['T001', 'T002']);
    expect(told).toEqual(['Parser: I found 2 tasks, 1 still open.']);
    expect(requests).toEqual([]);
  });

  it('names the line of each open checkbox that it left out', async () => {
    const { told } = await parse({
      'tasks.md': '- [ ] T001 One\n- [ ] T002 Two\n\n# Checks\n\n- [ ] Tidy\n',
    });
    expect(told[1]).toMatch(/^critical: 1 open checkbox is left out.*: line 6\.$/);
  });

  it('rejects when the file is missing', async () => {
    await expect(parse({})).rejects.toMatchObject({ code: 'TASK_FILE_UNREADABLE' });
  });
});
