import { chromium } from 'playwright-core';
import { programPath } from '../support/programs';

/** The Chromium on PATH, with none of its own traffic. */
export const launchChromium = () =>
  chromium.launch({
    executablePath: programPath('chromium'),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
    ],
  });
