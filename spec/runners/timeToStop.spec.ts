import { map } from 'rxjs';
import { timeToStop } from '../../src/runners/timeToStop';
import { marbles } from '../operators/marbles';

const PROGRESS = { w: 'working', o: 'offline', b: 'background', f: 'finished' };

it.each([
  ['gives background commands two minutes', 'b 1s b', undefined, '2m x'],
  ['goes on while the agent works again', 'b 59999ms w 599999ms f', undefined, '11m 3s x'],
  ['has no limit for background commands at 0', 'b', 0, '-'],
  ['gives an agent with no network three minutes', 'o', undefined, '3m x'],
])('%s', (_, progress, limit, expected) =>
  marbles(({ cold, expectObservable }) => {
    expectObservable(timeToStop(cold(progress, PROGRESS), limit).pipe(map(() => 'x'))).toBe(expected);
  }),
);
