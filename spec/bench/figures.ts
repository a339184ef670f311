// How the benchmark sums up and prints its figures.

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const times = (ratio) => `${ratio.toFixed(ratio < 2 ? 2 : 1)}×`;
export const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

/** Prints one row of a Markdown table. */
export const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
/** Starts a Markdown table. */
export const table = (...heads) => (console.log(), row(...heads), row(...heads.map(() => '---')));
