/// <reference types="reflect-metadata" />
import type * as Inversify from 'inversify';

type Class = new (...dependencies: never[]) => object;

/** Loads inversify on first use: it takes nearly as long as rxjs, and plain agents never need it. @internal */
export function inversify(): typeof Inversify {
  require('reflect-metadata');
  return require('inversify') as typeof Inversify;
}

/** inversify's `@injectable()`, for an agent or a service that has dependencies. */
export const injectable: typeof Inversify.injectable = (scope) => inversify().injectable(scope);

/**
 * inversify's `@inject(Class)`. Each run has one instance of each class.
 *
 * @example
 * class Lead { constructor(@inject(CodingAgent) readonly coder: CodingAgent) {} }
 */
export const inject: typeof Inversify.inject = (service) => {
  if (typeof service === 'function') inheritInjections(service as Class);
  return inversify().inject(service);
};

/** @internal */
export function hasDependencies(type: Class): boolean {
  return type.length > 0 || isDecorated(type);
}

/** inversify gives `undefined` to an inherited constructor, unless told to look at the base. @internal */
export function inheritInjections(type: Class): void {
  const base = Object.getPrototypeOf(type) as Class;
  if (!base.prototype || !isDecorated(base)) return;
  inheritInjections(base);
  const inheritsConstructor = !/\bconstructor\s*\(/.test(String(type));
  inversify().injectFromBase({ extendConstructorArguments: inheritsConstructor })(type);
}

// Without reflect-metadata loaded, no decorator can have run.
function isDecorated(type: Class): boolean {
  return (Reflect.getMetadataKeys?.(type).length ?? 0) > 0;
}
