import { defineHarness } from '@openharness/sdk';
import { filter, map } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { Echo, echoRunner } from '../harness/runs';

export const marbles = (test) =>
  new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(test);

export const streamOf = (run, options = {}) =>
  defineHarness({ agents: { echo: Echo }, runner: echoRunner, run }).stream(undefined, options);

/** The events of one type as letters: s start, c complete, f failed, x cancelled. */
export const lettersOf = (type, run, options?) =>
  streamOf(run, options).pipe(
    filter((event) => event.type === type),
    map(({ status, cancelled }) => (cancelled ? 'x' : status[0])),
  );
