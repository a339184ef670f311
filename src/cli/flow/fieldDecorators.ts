// The few parts of Babel's types that this needs.
interface Node {
  type: string;
  [field: string]: unknown;
}
interface Path {
  node: Node & { decorators?: { expression: Node }[] | null; key: Node & { name?: string } };
  traverse(visitor: Record<string, (path: Path) => void>): void;
  insertAfter(node: Node): void;
}

/**
 * A Babel plugin that applies the decorators of fields, such as `@inject(Helper) helper!: Helper`, as TypeScript does.
 * Babel's own way needs a plugin that jiti lacks.
 */
export function fieldDecorators(): object {
  return { visitor: { Program: (program: Path) => program.traverse({ ClassProperty: moveDecorators }) } };
}

/** Turns `@decorate name` into `name; static { decorate(this.prototype, 'name'); }`. */
function moveDecorators(field: Path): void {
  const { decorators, key, computed, static: isStatic } = field.node;
  if (!decorators?.length) return;
  const self = { type: 'ThisExpression' };
  const prototype = {
    type: 'MemberExpression',
    object: self,
    property: { type: 'Identifier', name: 'prototype' },
  };
  const name = computed || key.name === undefined ? key : { type: 'StringLiteral', value: key.name };
  const body = decorators.toReversed().map(({ expression }) => ({
    type: 'ExpressionStatement',
    expression: {
      type: 'CallExpression',
      callee: expression,
      arguments: [isStatic ? self : prototype, name],
    },
  }));
  field.node.decorators = null;
  field.insertAfter({ type: 'StaticBlock', body });
}
