// Package console tests the console's page in Chromium, against real nodes. Its test skips unless
// run.sh, which installs Playwright, starts it.
//
// The tests are the files *.spec.js. TestBrowser runs Playwright on them, and serves them clusters from the
// harness: a test connects to the address in TENURE_TEST_CLUSTERS, and has a cluster of its own until it
// hangs up. It sends one line of JSON for each request, and gets one back. cluster.js is that client.
//
// fixtures.js watches every page. It fails a test on an uncaught error, a violation of the content
// security policy, a dialog, or a request to another origin.
package console
