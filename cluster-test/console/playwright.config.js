import { defineConfig } from "@playwright/test";

export default defineConfig({
  outputDir: "../../build/console", // the screenshot of a test that failed
  testMatch: process.env.TENURE_TEST_PICTURE ? "picture.js" : "*.spec.js",
  reporter: "list",
  forbidOnly: true,
  fullyParallel: true,
  workers: 3, // the tests often wait for the page's next poll
  // Only a hang reaches these, even on a busy machine.
  timeout: 180_000,
  expect: { timeout: 45_000 },
  use: {
    actionTimeout: 45_000,
    screenshot: "only-on-failure",
    locale: "en-US",
    launchOptions: {
      executablePath: process.env.TENURE_TEST_CHROMIUM,
      args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
    },
  },
});
