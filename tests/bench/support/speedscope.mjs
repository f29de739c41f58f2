// Times speedscope's importer alone, in Chromium, where it runs for its users.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchBrowser, newPage } from '../../e2e/support/browser.mjs';
import { ROOT, scoped } from '../../e2e/support/processes.mjs';

const RELEASE = join(ROOT, 'tests/node_modules/speedscope/dist/release');

/** The package is one bundle, which keeps its importer to itself. */
function bundleWithImporter() {
  const name = readdirSync(RELEASE).find((each) => /^speedscope-.*\.js$/.test(each));
  const bundle = readFileSync(join(RELEASE, name), 'utf8');
  const exported = /importProfilesFromFile:(\(\)=>[\w$]+)/;
  if (!exported.test(bundle)) throw new Error("speedscope's bundle has changed");
  return bundle.replace(exported, 'importProfilesFromFile:globalThis.getImporter=$1');
}

async function runImporter(input) {
  return (await globalThis.getImporter()(input.files[0]))?.profiles.length;
}

async function threadSeconds(session) {
  const { metrics } = await session.send('Performance.getMetrics');
  return metrics.find(({ name }) => name === 'ThreadTime').value;
}

/**
 * Gives {seconds}, or {failure} if it cannot open the file within `limitSeconds`. The time is the
 * CPU time of the page's thread alone, which leaves out reading and most garbage collection.
 */
export function importInSpeedscope(path, limitSeconds) {
  return scoped(async (t) => {
    const browser = await launchBrowser(t, { protocolTimeout: limitSeconds * 1000 });
    const { page } = await newPage(browser);
    await page.goto(pathToFileURL(join(RELEASE, 'release.txt')).href);
    await page.addScriptTag({ content: bundleWithImporter() });
    await page.waitForFunction(() => globalThis.getImporter);
    const input = await page.waitForSelector('input[type=file]');
    await input.evaluate((element) => element.replaceWith(element.cloneNode()));
    const inert = await page.$('input[type=file]');
    await inert.uploadFile(path);
    const session = await page.createCDPSession();
    await session.send('Performance.enable');
    const crash = new Promise((_, reject) =>
      page.once('error', () => reject(new Error('crashed'))),
    );
    try {
      const before = await threadSeconds(session);
      const profiles = await Promise.race([inert.evaluate(runImporter), crash]);
      const seconds = (await threadSeconds(session)) - before;
      return profiles ? { seconds } : { failure: 'it finds no profile' };
    } catch (error) {
      browser.process().kill('SIGKILL');
      return {
        failure: /timed out/.test(error.message) ? `over ${limitSeconds} s` : error.message,
      };
    }
  });
}
