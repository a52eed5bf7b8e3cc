#!/usr/bin/env bash
# What to run on a GPU, in order of worth. Each step is offline, and takes under ten minutes.
# Usage: benchmarks/gpu.sh DATA OUTPUT [tests|starter|multi30k|multi30k-tok|speed]...
set -euo pipefail

data=$(realpath "${1:?give the data folder}")
mkdir -p "${2:?give a folder for the results}"
output=$(realpath "$2")
shift 2
[ $# -gt 0 ] || set -- tests starter multi30k multi30k-tok speed
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"
python=${PYTHON:-python3}

for step in "$@"; do
  case $step in
    tests)
      "$python" -c 'import torch; assert torch.cuda.is_available(), "no CUDA device"'
      "$python" -m pytest -m cuda
      ;;
    starter) # 4.6 million parameters in fp16 stay under the limit of 10 MB
      "$python" benchmarks/quality.py "$data" tatoeba "$output/starter" --device cuda --time 8m \
        --size tiny --set width=192 --set feed_forward=768 --set encoder_layers=5 \
        --set vocabulary=6400 --set storage=fp16
      ;;
    multi30k | multi30k-tok)
      "$python" benchmarks/quality.py "$data" "$step" "$output/$step" --device cuda --time 8m
      ;;
    speed)
      "$python" benchmarks/gpu_speed.py "$data"
      ;;
    *)
      echo "Unknown step: $step" >&2
      exit 2
      ;;
  esac 2>&1 | tee "$output/$step.log"
done
