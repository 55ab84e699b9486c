#!/bin/sh
# Installs the committed code with plain pip, from a wheel and from a git URL, and uses each from an empty folder.
# ParlAI's own pins need Python 3.10 or 3.11. Usage: [PYTHON=python3.11] tools/check_installs.sh
set -eu
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"${PYTHON:-python3}" -m venv environment
PATH="$work/environment/bin:$PATH"
pip="pip --quiet --disable-pip-version-check"

use() {
    mkdir "$1"
    cd "$1"
    parlai display_data -t internal:sample -n 1 | grep "model-written"
    # The first format fixture is a whole tiny model, so nothing is downloaded.
    parlai train_model -o haht/paper --backbone "$repository/tests/fixtures/checkpoint-v1/model" \
        -t internal:sample --max-conversations 4 --max-train-steps 2 --label-truncate 8 -mf haht/model
    parlai compare --models haht/model -t internal:sample --max-conversations 4 --out report >/dev/null
    grep -q "<svg" report/report.html
    printf 'Hello\n/new 3 days\nHello again\n' | parlai interactive -mf haht/model -o decode/beam | grep "Session 2"
    cd ..
    echo "The install from $1 works."
}

git clone --quiet "$repository" source
$pip wheel --no-deps --wheel-dir dist ./source
$pip install dist/*.whl
use wheel

$pip uninstall --yes parlai-internal
$pip install "git+file://$repository"
use git
