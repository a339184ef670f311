import { render } from 'preact';
import { auditTime, EMPTY, interval, map, startWith, switchMap } from 'rxjs';
import { fileFeed, serverFeed } from './feeds';
import { stateOfRun, views } from './model/View';
import { App } from './parts/App';
import './styles/theme.css';
import './styles/frame.css';
import './styles/lanes.css';
import './styles/details.css';

const isSaved = document.documentElement.dataset.feed === 'file';
const root = document.getElementById('app') as HTMLElement;

(isSaved ? fileFeed() : serverFeed())
  .pipe(
    views(isSaved),
    // Time passes for a running run, even while it is silent.
    switchMap((view) =>
      (stateOfRun(view) === 'running' ? interval(250) : EMPTY).pipe(
        startWith(0),
        map(() => view),
      ),
    ),
    auditTime(80),
  )
  .subscribe((view) => render(<App view={view} key={view.timeline} />, root));
