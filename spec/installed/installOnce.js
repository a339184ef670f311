const { execFileSync } = require('node:child_process');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

/** Packs the build, and installs the tarball in the project that `installed()` copies for each spec. */
module.exports = ({ rootDir }) => {
  const dir = mkdtempSync(join(tmpdir(), 'harness-installed-'));
  process.once('exit', () => rmSync(dir, { recursive: true, force: true }));
  const npm = (cwd, ...args) => execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: 'pipe' });

  const [{ filename }] = JSON.parse(
    npm(rootDir, 'pack', '--json', '--ignore-scripts', '--pack-destination', dir),
  );
  writeFileSync(join(dir, 'package.json'), '{ "name": "user", "private": true }');
  npm(dir, 'install', '--prefer-offline', '--no-audit', '--no-fund', `./${filename}`);
  process.env.INSTALLED_TARBALL = join(dir, filename);
};
