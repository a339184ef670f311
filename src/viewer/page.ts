import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The first lines of every page, by which a saved timeline is recognised. */
export const PREAMBLE = '<!doctype html>\n<!-- Open Harness timeline -->\n';

const ICON = `<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'><path d='M0 8h16' stroke='gray' stroke-width='2'/><circle cx='8' cy='8' r='5' fill='royalblue'/></svg>`;

/** Builds the page's security policy, and its HTML in two halves. A saved page has its messages between them. */
export function buildPage(feed: 'server' | 'file'): { policy: string; before: string; after: string } {
  const bundled = (name: string): string => readFileSync(join(__dirname, 'bundle', name), 'utf8');
  const [script, style] = [bundled('main.js'), bundled('main.css')];
  const policy = [
    "default-src 'none'",
    `script-src ${cspHash(script)}`,
    `style-src ${cspHash(style)}`,
    `connect-src ${feed === 'server' ? "'self'" : "'none'"}`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
  ].join('; ');
  const before = `${PREAMBLE}<html lang="en" data-feed="${feed}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Open Harness</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
</head>
<body>
<div id="app"></div>
<noscript>This timeline needs JavaScript.</noscript>
`;
  return { policy, before, after: `<script>${script}</script>\n</body>\n</html>\n` };
}

function cspHash(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}
