#!/bin/sh
# The tests use a real browser and a real PostgreSQL. Install them where that needs no password; else say how.
set -e
missing=""
command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null ||
    missing="chromium fonts-dejavu-core"
command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
[ -n "$missing" ] || exit 0
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
else
    echo "The tests need Chromium or Chrome, and PostgreSQL's initdb. On Debian or Ubuntu: sudo apt-get install $missing" >&2
    exit 1
fi
