import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { launchChromium } from './chromium';

export const PHONE = { viewport: { width: 390, height: 760 }, isMobile: true, hasTouch: true };

/** Gives specs a way to open pages. A spec fails if its page logs an error, as it does for a breach of its policy. */
export function usePages() {
  let browser: Browser;
  const opened: Page[] = [];
  const errors: string[] = [];
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());
  afterEach(async () => {
    await Promise.all(opened.splice(0).map((page) => page.close()));
    expect(errors.splice(0)).toEqual([]);
  });

  return async (url, options: BrowserContextOptions = {}) => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
    opened.push(page);
    page.setDefaultTimeout(60_000);
    const requests: string[] = [];
    page.on('request', (request) => requests.push(request.url()));
    page.on('pageerror', ({ message }) => errors.push(message));
    page.on('console', (line) => {
      // A lost connection, an old token and a refused command are for the page to report.
      if (line.type() === 'error' && !/net::ERR_|status of 40[39]/.test(line.text()))
        errors.push(line.text());
    });
    await page.goto(url);

    const details = page.getByRole('complementary', { name: 'Details' });
    return {
      page,
      requests,
      details,
      row: (name) =>
        page.getByRole('row').filter({ has: page.locator('.label b').getByText(name, { exact: true }) }),
      lanes: () => page.locator('.label b').allTextContents(),
      untilState: (state) =>
        page.getByRole('status', { name: 'State' }).getByText(state, { exact: true }).waitFor(),
      select: (name) => page.getByRole('rowheader', { name: `Task ${name},` }).click(),
      untilText: (text) => page.getByText(text).first().waitFor(),
    };
  };
}
