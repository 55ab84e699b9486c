#!/bin/sh
# Installs the committed code with plain pip, from a wheel and from a git URL, and uses each from an empty folder.
# Usage: [PYTHON=python3.13] tools/check_installs.sh
set -eu
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"${PYTHON:-python3}" -m venv environment
PATH="$work/environment/bin:$PATH"
pip="pip --quiet --disable-pip-version-check"

# Starts the server that the other arguments give, and asks it for its page and for the first argument.
serves() {
    route=$1
    shift
    : >server.log
    parlai "$@" --port 0 >server.log 2>&1 &
    server=$!
    until address=$(grep -m1 -o 'http://127.0.0.1:[0-9]*' server.log); do
        kill -0 $server || { cat server.log; exit 1; }
        sleep 1
    done
    status=0
    curl --fail --silent --show-error --noproxy '*' "$address/" "$address$route" --fail-early >/dev/null || status=$?
    kill $server
    wait $server || true
    return $status
}

use() {
    mkdir "$1"
    cd "$1"
    export XDG_DATA_HOME="$PWD"
    parlai display_data -t internal:sample -n 1 | grep "model-written"
    # The first format fixture is a whole tiny model.
    parlai train_model -o haht/paper --backbone "$repository/tests/fixtures/checkpoint-v1/model" \
        -t internal:sample --max-conversations 4 --max-train-steps 2 --label-truncate 8 -mf haht/model
    parlai compare --models haht/model -t internal:sample --max-conversations 4 --out report >/dev/null
    grep -q "image/svg" report/report.html
    printf 'Hello\n/new 3 days\nHello again\n' | parlai interactive -mf haht/model -o decode/beam --user ana | grep "Session 2"
    for model in recall haht rebot; do
        echo Hello | parlai interactive -mf "zoo:internal/$model/model" >chat.log 2>&1 || { cat chat.log; exit 1; }
        if grep "Warning:" chat.log; then exit 1; fi
    done
    parlai memory export --user ana | grep -q "Hello again"
    serves /static/chat.js serve -mf haht/model
    serves /api/about human_eval serve --study "$repository/recipes/studies/demo.yaml"
    parlai human_eval report --study "$repository/recipes/studies/demo.yaml" | grep -i "no ratings yet"
    parlai build_chronicles --episodes 4 --dry-run true | grep "tokens"
    cd ..
    echo "The install from $1 works."
}

# From Python 3.12 there is a second command, which the first must lead to.
finish_installing() {
    if python -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then
        parlai --help 2>&1 | grep -- "pip install --no-deps parlai==1.7.2"
        $pip install --no-deps parlai==1.7.2
    fi
}

git clone --quiet "$repository" source
$pip wheel --no-deps --wheel-dir dist ./source
$pip install dist/*.whl
finish_installing
use wheel

$pip uninstall --yes parlai-internal parlai
$pip install "git+file://$repository"
finish_installing
use git
