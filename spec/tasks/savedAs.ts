const utf16 = (text) => Buffer.from(text, 'utf16le');

/** The ways in which people save the same task file. */
export const savedAs: [string, (text: string) => Buffer][] = [
  ['UTF-8', (text) => Buffer.from(text)],
  ['UTF-8 with a BOM', (text) => Buffer.from(`\uFEFF${text}`)],
  ['UTF-16 LE', (text) => utf16(`\uFEFF${text.replaceAll('\n', '\r\n')}`)],
  ['UTF-16 BE', (text) => utf16(`\uFEFF${text}`).swap16()],
  ['UTF-16 LE with no BOM', utf16],
  ['UTF-16 BE with no BOM', (text) => utf16(text).swap16()],
  ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['CR', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['tabs', (text) => Buffer.from(text.replaceAll('  ', '\t').replace(/\] (?=T)/g, ']\t'))],
  ['* bullets', (text) => Buffer.from(text.replaceAll('- ', '* '))],
  ['+ bullets', (text) => Buffer.from(text.replaceAll('- ', '+ '))],
];
