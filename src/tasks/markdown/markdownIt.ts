// The build bundles markdown-it into this file. As a dependency, it would add 2.4 MB to every install.
export { default as Parser } from 'markdown-it';
