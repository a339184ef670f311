const ts = require('typescript');

// A jest transform for the packages that ship only as ES modules.
module.exports = {
  process: (source) => ({ code: ts.transpile(source, { module: 'commonjs', target: 'es2022' }) }),
};
