import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { classifyIntent } from '../../src';
import { parseTasks } from '../../src/tasks/parseTasks';
import { CLARIFYING_QUESTION } from '../../src/request/requestWorkflow';
import { filesOf, read, ROOT } from '../support/exec';
import { PLUGIN } from './claudeWithPlugin';

const skillFile = (name) => read(PLUGIN, `skills/${name}`);
const all = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const section = (text, heading) => text.split(/^## /m).find((part) => part.startsWith(`${heading}\n`));

describe('using-harness', () => {
  const skill = skillFile('using-harness/SKILL.md');

  /** A bullet gives quoted requests, or else patterns with commas between them. */
  function requestsUnder(heading) {
    return all(section(skill, heading), /^- (.*(?:\n {2}.*)*)/gm)
      .flatMap((bullet) =>
        bullet.includes('"')
          ? all(bullet, /"([^"]+)"/g)
          : bullet.split(', ').map((pattern) => (/\bX\b/.test(pattern) ? pattern : `${pattern} X`)),
      )
      .flatMap((request) => ['the login page', 'src/cache.ts'].map((x) => request.replace(/\bX\b/, x)));
  }

  describe.each([
    ['write', 'Write-intent patterns'],
    ['read', 'Read-intent patterns'],
    ['ambiguous', 'Ambiguous patterns'],
  ])('agrees with classifyIntent on what is %s', (intent, heading) => {
    it.each([...new Set(requestsUnder(heading))])('%s', (request) => {
      expect(classifyIntent(request)).toBe(intent);
    });
  });

  it('asks the same question as harness ask', () => {
    expect(all(skill, /^> (.*)/gm)).toEqual([CLARIFYING_QUESTION]);
  });
});

describe('the examples', () => {
  it.each(['defining/requirements', 'researching/codebase', 'researching/research', 'planning/plan'])(
    'the one for %s has the headings that its instructions ask for',
    (document) => {
      const example = skillFile(`${document.replace('/', '/examples/')}-example.md`);
      expect(all(example, /^(## .*)/gm)).toEqual(all(skillFile(`${document}.md`), /`(## .*?)`/g));
      expect(example).toMatch(/^# \w+: CSV export of expenses\n/);
    },
  );

  const plan = skillFile('planning/examples/plan-example.md');

  it('the plan verifies every requirement', () => {
    const requirements = all(skillFile('defining/examples/requirements-example.md'), /\*\*(R\d+)/g);
    expect(requirements).not.toEqual([]);
    expect(all(section(plan, 'Verification'), /^\| (R\d+)/gm)).toEqual(requirements);
  });

  it('the plan is a task file', () => {
    expect(parseTasks(plan)).toMatchObject({
      leftOut: 0,
      tasks: [
        { id: 'T001', parallel: true, status: 'pending' },
        { id: 'T002', parallel: true, status: 'pending' },
        { id: 'T003', parallel: false, status: 'pending' },
      ],
    });
  });

  it('the form that tasks.md is told to take is a task file', () => {
    const [form] = all(skillFile('planning/tasks.md'), /```md\n([^]*?)```/g);
    expect(parseTasks(form).tasks).toMatchObject([
      { id: 'T001', details: expect.stringContaining('Done when') },
      { id: 'T002', parallel: true },
    ]);
  });
});

describe('the plugin', () => {
  const files = Object.entries(filesOf(PLUGIN));

  it('names only skills, commands and files that it has', () => {
    const isThere = (path) => existsSync(join(PLUGIN, path));
    const broken = files.flatMap(([path, text]) => [
      ...all(text, /\bharness:([a-z-]+)/g).filter(
        (name) => !isThere(`skills/${name}/SKILL.md`) && !isThere(`commands/${name}.md`),
      ),
      ...all(text, /(?:\]\(|CLAUDE_SKILL_DIR\}\/)([\w/-]+\.md)/g).filter(
        (link) => !isThere(join(dirname(path), link)),
      ),
    ]);
    expect(broken).toEqual([]);
  });

  it("has the package's version, by which Claude Code knows to update it", () => {
    expect(JSON.parse(read(PLUGIN, '.claude-plugin/plugin.json')).version).toBe(
      JSON.parse(read(ROOT, 'package.json')).version,
    );
  });
});
