/** What the examples that have both a program and a marble spec print. They also run from the installed package. */
export const OUTPUTS: [name: string, output: RegExp][] = [
  ['best-of-n', /simplest: Add an index[^]*Chosen: Add an index/],
  [
    'approval',
    /Deploy v2.1\? Migrate[^]*waits for an answer to "deploy"[^]*is live, approved by the release manager/,
  ],
  [
    'watchdog',
    /> cancel\n.*rewrite was cancelled[^]*> pause[^]*> continue\ndocs is done\nFinished: typo, dates, docs/,
  ],
];
