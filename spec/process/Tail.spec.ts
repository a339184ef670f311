import fc from 'fast-check';
import { Tail } from '../../src/process/Tail';

it('keeps the end, however the text arrives', () => {
  const keepsTheEnd = (limit, pieces) => {
    const tail = new Tail(limit);
    for (const piece of pieces) tail.add(Buffer.from(piece));
    const whole = pieces.join('');
    expect([tail.text, tail.truncated]).toEqual([whole.slice(-limit), whole.length > limit]);
  };
  fc.assert(fc.property(fc.integer({ min: 1, max: 20 }), fc.array(fc.string()), keepsTheEnd), { seed: 1 });
});

it('drops a character that the cut splits', () => {
  expect(new Tail(6).add(Buffer.from('😀😀')).text).toBe('😀');
});
