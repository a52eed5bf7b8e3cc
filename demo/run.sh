#!/usr/bin/env bash
# What `make demo` runs. It writes only under build/demo.
set -euo pipefail
cd "$(dirname "$0")/.."

say() { printf '\n# %s\n' "$*"; }
run() { printf '\n$ %s\n' "$*"; "$@"; }

work=build/demo
rm -rf "$work"

say "1. Translate with the starter model, and score it against model-written references."
run nmt translate demo/sample.en -o $work/sample.de
run paste -d '\n' demo/sample.en $work/sample.de
run nmt evaluate --hyp $work/sample.de --ref demo/sample.de

say "2. Train a new model for a minute on a synthetic corpus, translate with it, and score it."
run python demo/make_corpus.py $work
run nmt train --src $work/train.en --tgt $work/train.de -o $work/model --time 1m
run nmt translate $work/test.en -m $work/model -o $work/output.de
run head -n 3 $work/test.en $work/output.de
run nmt evaluate --hyp $work/output.de --ref $work/test.de
