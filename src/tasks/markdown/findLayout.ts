import type { Entry } from './outline';
import type { ParsedTask } from '../ParsedTask';
import type { Line } from './scanLines';

/** A heading and what stands directly under it. The text above the first heading is a section of level 0. */
export interface Section {
  title: string;
  level: number;
  /** The heading's line, from 0. */
  start: number;
  parent?: Section;
  /** The entries that are neither tasks nor their details. */
  prose: Entry[];
  /** How many tasks come before the heading. */
  tasksAbove: number;
}

/** Where a file's tasks stand among its headings and prose. */
export interface Layout {
  /** In the order of the file, so a parent comes before its children. */
  sections: Section[];
  /** For each task, the section that it is directly in. */
  sectionOf: Section[];
  /** For each task, the last line of prose above it in its section, such as "**Manual tests:**". */
  leadIns: (Entry | undefined)[];
}

/** Sorts the entries that are not tasks or `details` under their headings. */
export function findLayout(lines: Line[], entries: Entry[], tasks: ParsedTask[], details: Entry[][]): Layout {
  const isDetail = new Uint8Array(lines.length);
  for (const own of details) for (const { start } of own) isDetail[start] = 1;
  let section: Section = { title: '', level: 0, start: -1, prose: [], tasksAbove: 0 };
  const { sections, sectionOf, leadIns }: Layout = { sections: [section], sectionOf: [], leadIns: [] };

  for (const entry of entries) {
    const { kind, text, start } = entry;
    if (tasks[sectionOf.length]?.line === start + 1) {
      // A task that is a heading ends the sections of its own level.
      while (section.level >= (lines[start]!.level ?? Infinity)) section = section.parent!;
      sectionOf.push(section);
      leadIns.push(section.prose.at(-1));
    } else if (isDetail[start]) {
      continue;
    } else if (kind === 'heading') {
      const level = lines[start]!.level ?? 1;
      let parent = section;
      while (parent.level >= level) parent = parent.parent!;
      section = { title: text, level, start, parent, prose: [], tasksAbove: sectionOf.length };
      sections.push(section);
    } else if (!(kind === 'text' && /^[-*_ ]{3,}$/.test(text))) {
      section.prose.push(entry);
    }
  }
  return { sections, sectionOf, leadIns };
}

/** The layout of tasks that stand under no heading. */
export function flatLayout(tasks: readonly ParsedTask[]): Layout {
  const section: Section = { title: '', level: 0, start: -1, prose: [], tasksAbove: 0 };
  return { sections: [section], sectionOf: tasks.map(() => section), leadIns: [] };
}

/** The sections that pass a test, and all that they enclose. */
export function findSections({ sections }: Layout, fits: (section: Section) => boolean): Set<Section> {
  const found = new Set<Section | undefined>();
  for (const section of sections) if (found.has(section.parent) || fits(section)) found.add(section);
  return found as Set<Section>;
}

/** The section and those that enclose it, the outermost first. */
export function pathTo(section: Section): Section[] {
  return section.parent ? [...pathTo(section.parent), section] : [section];
}
