const KEY = 'open-harness-theme';
const { style } = document.documentElement;

/** Applies the theme that the user chose on an earlier visit. */
export function restoreTheme(): void {
  withStorage((storage) => (style.colorScheme = storage.getItem(KEY) ?? ''));
}

export function toggleTheme(): void {
  const isDark = style.colorScheme
    ? style.colorScheme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
  withStorage((storage) => storage.setItem(KEY, style.colorScheme));
}

function withStorage(use: (storage: Storage) => unknown): void {
  try {
    use(localStorage);
  } catch {
    // A browser may deny storage, as in a sandboxed frame. The theme then lasts until the next reload.
  }
}
