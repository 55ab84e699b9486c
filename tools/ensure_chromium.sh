#!/bin/sh
# The report's tests open it in a real browser. Install one where that needs no password; else say how.
set -e
if command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null; then
    exit 0
fi
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
else
    echo "The tests need Chromium or Chrome on PATH. On Debian or Ubuntu: sudo apt-get install chromium" >&2
    exit 1
fi
