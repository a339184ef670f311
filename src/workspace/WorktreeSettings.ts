/** How a worktree is prepared. */
export interface WorktreeSettings {
  /** A line of shell that prepares each worktree, such as `npm ci`. Ignored files are not in one. */
  setup?: string;
  /** For `setup`. Default 30 minutes. */
  timeoutMs?: number;
  /** Ignored files or folders, such as `.env`, to copy into each worktree. They are never merged back. */
  copy?: readonly string[];
  /** Files whose changes are never merged back. */
  exclude?: readonly string[];
}
