import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, describe, expect, test } from "vitest";
import { planPage } from "../../../src/cli/report/plan-page.ts";
import { rehearsalPage } from "../../../src/cli/report/rehearsal-page.ts";
import { which } from "../../../src/drivers/toolchain/which.ts";
import { objectAddress } from "../../../src/kubernetes/objects.ts";
import { example } from "../../support/folder.ts";
import { planOf, withApps } from "../../support/plans.ts";

const executablePath = ["chromium", "chromium-browser", "google-chrome"]
  .map((name) => which(name, process.env))
  .find(Boolean);
const HOSTILE = `</title></style><script>document.title="run"</script><img src=x onerror="document.title='run'"> & "quotes"`;
let browser;
afterAll(() => browser?.close());

async function open(context, source, colorScheme, name) {
  context.skip(!executablePath, "Chromium is not on PATH");
  browser ??= await chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-quic"] });
  const page = await browser.newPage({ colorScheme, offline: true, viewport: { width: 1280, height: 1100 } });
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.setContent(source);
  const folder = process.env.SLIPWAY_TEST_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
  expect(requests).toEqual([]);
  return page;
}

/** The worst contrast, by WCAG's measure, of any text on the page against the page's and the cards' backgrounds. */
function worstContrast() {
  const luminance = (colour) => {
    const [r, g, b] = colour
      .match(/\d+/g)
      .map((part) => (part / 255 <= 0.04045 ? part / 255 / 12.92 : ((part / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const grounds = [document.body, document.querySelector(".tile")].map((one) =>
    luminance(getComputedStyle(one).backgroundColor),
  );
  const inks = [...document.querySelectorAll("h1, p, td, span, b, pre, text")].map((one) =>
    luminance(getComputedStyle(one)[one.tagName === "text" ? "fill" : "color"]),
  );
  return Math.min(
    ...[...new Set(inks)].flatMap((ink) => grounds.map((ground) => Math.max(ink / ground, ground / ink))),
  );
}

describe.for(["light", "dark"])("in %s", (scheme) => {
  test("a plan of 100 apps is readable: no box overlaps another, no text leaves its box, and all has contrast", async (context) => {
    const actions = ["create", "update", "replace", "delete"];
    const plan = planOf(withApps(example("2-eks-full.yaml"), 100), ({ objects }) =>
      objects
        .filter(({ metadata }) => /^app-\d($|-)/.test(metadata.name))
        .map((object) => ({
          action: actions[object.metadata.name[4] % 4],
          address: objectAddress(object),
          details: ["a: 1 -> 2"],
        })),
    );
    const page = await open(context, planPage(plan), scheme, "plan");
    const nodes = await page.$$eval(".node", (groups) =>
      groups.map((group) =>
        [...group.querySelectorAll("rect, text")].map((part) => part.getBoundingClientRect().toJSON()),
      ),
    );
    expect(nodes.length).toBeGreaterThan(200);
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    expect(nodes.filter(([box], index) => nodes.slice(index + 1).some(([other]) => overlap(box, other)))).toEqual([]);
    expect(nodes.filter(([box, ...texts]) => texts.some((text) => text.right > box.right || text.height < 10))).toEqual(
      [],
    );
    expect(await page.locator(".node.app.create").count()).toBe(3);
    expect(await page.evaluate(worstContrast)).toBeGreaterThan(4.5);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(1280);
  });

  test("a rehearsal shows requests, failures and ready replicas over time, with the failures inside their stage", async (context) => {
    const isDown = (at) => at >= 70 && at < 75;
    const series = Array.from({ length: 120 }, (_, at) => ({
      at,
      requests: 200,
      failed: isDown(at) ? 90 : 0,
      ready: { "loja/web": 2, [HOSTILE]: isDown(at) ? 0 : 1 },
    }));
    const stages = ["control plane", "add-ons", "pool general"].map((name, index) => ({
      name,
      startsAt: index * 30,
      seconds: index < 2 ? 30 : 60,
      requests: 6000,
      failed: index < 2 ? 0 : 450,
      fewestReady: {},
    }));
    const diagnoses = [{ resource: "Deployment/loja/solo", failed: 450, message: HOSTILE, fix: "Run two replicas." }];
    const report = {
      name: "shop",
      passed: false,
      requests: 24_000,
      failed: 450,
      requestsPerSecond: 200,
      stages,
      series,
      diagnoses,
      routes: [],
      standIns: [],
      sharedFiles: [HOSTILE],
      unsent: 3,
    };
    const page = await open(context, rehearsalPage(report), scheme, "rehearsal");
    expect(await page.locator(".track > text:first-child").allTextContents()).toEqual([
      "Requests a second",
      "Failed requests a second",
      `Ready replicas of ${HOSTILE}`,
      "Ready replicas of loja/web",
    ]);
    const peakStage = await page.evaluate(() => {
      const line = document.querySelector(".track.delete .series");
      const points = Array.from({ length: 500 }, (_, index) =>
        line.getPointAtLength((index * line.getTotalLength()) / 500),
      );
      const peak = points.reduce((highest, point) => (point.y < highest.y ? point : highest));
      const band = [...document.querySelectorAll(".band")].findLast((one) => one.x.baseVal.value < peak.x);
      return band.parentNode.querySelector("title").textContent;
    });
    expect(peakStage).toBe("pool general");
    expect(await page.locator("script, img").count()).toBe(0);
    expect(await page.evaluate(worstContrast)).toBeGreaterThan(4.5);
  });
});

test("users' text stays text", async (context) => {
  const plan = planOf(
    example("1-alb-shop.yaml"),
    () => [{ stage: HOSTILE, action: "delete", address: `Ingress/${HOSTILE}`, details: [HOSTILE], note: HOSTILE }],
    {
      name: HOSTILE,
      findings: [{ rule: "r", severity: "error", message: HOSTILE, fix: HOSTILE, at: { file: HOSTILE, line: 1 } }],
      cost: {
        monthlyUsd: 1,
        deltaUsd: 0,
        items: [{ item: HOSTILE, monthlyUsd: null, deltaUsd: null }],
        notes: [HOSTILE],
      },
    },
  );
  const page = await open(context, planPage(plan), "light", "text");
  expect(await page.title()).toBe(`Plan for ${HOSTILE}`);
  expect(await page.locator("script, img").count()).toBe(0);
  expect(await page.locator(".finding p").first().textContent()).toBe(HOSTILE);
});
