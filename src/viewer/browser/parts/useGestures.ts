import type { RefObject } from 'preact';
import { useRef } from 'preact/hooks';
import { lengthOf, shifted, zoomed } from '../model/Period';
import type { Zoom } from './useZoom';

interface Gestures {
  onWheel: (event: WheelEvent) => void;
  onPointerDown: (event: PointerEvent) => void;
  onPointerMove: (event: PointerEvent) => void;
}

const DRAG_PIXELS = 4;

/** Ctrl and the wheel, or a pinch, zooms. A drag or a sideways scroll pans. */
export function useGestures(ruler: RefObject<HTMLElement | null>, { change, isZoomed }: Zoom): Gestures {
  const lastX = useRef(0);
  const box = (): DOMRect => (ruler.current as HTMLElement).getBoundingClientRect();
  const pan = (pixels: number): void => {
    const share = pixels / box().width;
    change((shown) => shifted(shown, share * lengthOf(shown)));
  };

  return {
    onWheel(event) {
      const { deltaX, deltaY, clientX } = event;
      if (event.ctrlKey || event.metaKey) {
        const share = Math.max(0, (clientX - box().left) / box().width);
        const factor = Math.exp(-Math.max(-50, Math.min(deltaY, 50)) / 100);
        change((shown) => zoomed(shown, factor, shown.from + share * lengthOf(shown)));
      } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) pan(deltaX || deltaY);
      else return;
      event.preventDefault();
    },
    onPointerDown: ({ clientX }) => void (lastX.current = clientX),
    onPointerMove({ buttons, clientX, currentTarget, pointerId }) {
      if (buttons !== 1 || !isZoomed || Math.abs(clientX - lastX.current) < DRAG_PIXELS) return;
      // Once captured, the end of a drag is no click on the bar where it began.
      (currentTarget as HTMLElement).setPointerCapture(pointerId);
      pan(lastX.current - clientX);
      lastX.current = clientX;
    },
  };
}
