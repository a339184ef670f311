import type * as Inversify from 'inversify';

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
export const inject: typeof Inversify.inject = (service) => inversify().inject(service);
