// Package e2e has only tests. They use the console in Chromium, against brokers in this process.
//
// Chromium is looked for in $CHROMIUM and then on the PATH. Without it the tests
// are skipped, or fail if REQUIRE_CLIENTS=1. With SCREENSHOTS=DIR they also
// write a picture of each page there.
package e2e
