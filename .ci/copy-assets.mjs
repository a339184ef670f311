// tsc leaves out the prompts and scripts that the compiled code reads from beside itself.
import { chmodSync, cpSync } from 'node:fs';
import { join } from 'node:path';

// The timeline's sources are bundled instead.
const isAsset = (path) => !path.endsWith('.ts') && path !== join('src', 'viewer', 'browser');

cpSync('src', 'dist', { recursive: true, filter: isAsset });
chmodSync('dist/cli/main.js', 0o755);
