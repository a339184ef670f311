import { render } from 'preact';
import {
  auditTime,
  concatMap,
  from,
  interval,
  map,
  type Observable,
  startWith,
  switchMap,
  timer,
} from 'rxjs';
import { type FeedMessage, isLive, toViews } from './model/View';
import { App } from './parts/App';
import { serverFeed } from './server';
import { restoreTheme } from './theme';
// In cascade order.
import './styles/theme.css';
import './styles/frame.css';
import './styles/lanes.css';
import './styles/details.css';
import './styles/results.css';
import './styles/controls.css';

const isSaved = document.documentElement.dataset.feed === 'file';
const root = document.getElementById('app') as HTMLElement;

restoreTheme();

(isSaved ? fileFeed() : serverFeed())
  .pipe(
    toViews(isSaved),
    // Redraws a running run even without new events, so that its clock advances.
    switchMap((view) => {
      const ticks$ = interval(250).pipe(startWith(0));
      return isLive(view) ? ticks$.pipe(map(() => view)) : [view];
    }),
    auditTime(80),
  )
  .subscribe((view) => render(<App view={view} key={view.timeline} />, root));

/** The messages embedded in a saved page. A pause before each keeps the page responsive while it loads. */
function fileFeed(): Observable<FeedMessage> {
  const take = (element: Element): FeedMessage => {
    element.remove();
    return JSON.parse(element.textContent) as FeedMessage;
  };
  return from([...document.querySelectorAll('script[type="application/json"]')]).pipe(
    concatMap((element) => timer(0).pipe(map(() => take(element)))),
  );
}
