import { readFileSync } from 'node:fs';

const LOOKED_FOR = /\bcommand -v ([\w./-]+)/g;
const HERE_DOCUMENT = /<<-? *['"]?(\w+)['"]?(.*)\n([^]*?)^\t*\1$/gm;
const QUOTED = /"(?:\\[^]|[^"\\])*"|'[^']*'/g;
/** What may stand in front of a program's name. */
const PREFIX = /^(if|then|else|do|exec|env|command|nice|nohup|timeout|[!{]|\w+=.*|-.*|\d+[smh]?|)$/;
/** What handles a prompt on its way to the agent. */
const PLUMBING = /^(echo|printf|test|set|case|for|export|local|eval|cat|cp|tee|sed|awk|tr|grep|head|wc|jq)$/;

/**
 * The programs of which an agent harness needs one: those that it starts with `exec` or the prompt,
 * or else those that it looks for with `command -v`. It is read and never run, since that could cost money.
 */
export function programsOf(script: string): string[] {
  const source = readFileSync(script, 'latin1');
  if (source.includes('\0') || /^#!(?!.*sh\b)/.test(source)) return [];
  const code = source.replace(/(?<!\S)#.*/g, '').replaceAll('\\\n', ' ');
  const lookedFor = [...code.matchAll(LOOKED_FOR)].map(([, name = '']) => name);
  const started = startedBy(code);
  return [...new Set(started.length > 0 ? started : lookedFor)];
}

function startedBy(code: string): string[] {
  const standIn = (text: string): string => (text.includes('KO_PROMPT') ? '$KO_PROMPT' : '$text');
  return code
    .replace(HERE_DOCUMENT, (_, __, rest: string, text: string) => `${standIn(text)}${rest}`)
    .replace(QUOTED, standIn)
    .split(/[\n;]|&&|\|\|/)
    .filter((pipeline) => /\bexec |KO_PROMPT/.test(pipeline))
    .flatMap((pipeline) => {
      const names = pipeline
        .split('|')
        .map((command) => command.split(/\s/).find((word) => !PREFIX.test(word)));
      return names.find((name) => !PLUMBING.test(name ?? '')) ?? [];
    })
    .filter((name) => /^[\w./-]+$/.test(name) && !code.includes(`${name}()`));
}
