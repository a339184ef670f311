import type { TaskFormat } from '../TaskFormat';
import { backlog } from './backlog';
import { bmad } from './bmad';
import { checkboxes } from './checkboxes';
import { conductor } from './conductor';
import { headings } from './headings';
import { prd } from './prd';
import { taskMaster } from './taskMaster';

/** A file has the first of these formats that recognises it. The last recognises any file. */
export const FORMATS: readonly TaskFormat[] = [
  taskMaster,
  prd,
  backlog,
  bmad,
  conductor,
  headings,
  checkboxes,
];
