export { expectRun, type PipelineExpectation, type RunExpectation } from './expectRun';
export { type Exploration, explore, type ExploreOptions } from './explore';
export { type FakeRunner, fakeRunner, type Script } from './fakeRunner';
export type { MarbleValues } from './parseMarbles';
export { type Reply, reply, type ReplyOptions } from './reply';
export type { RunOutcome } from './runVirtually';
