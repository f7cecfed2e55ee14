#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] CORPUS WORK
#
# Speaker verification on LibriSpeech. CORPUS is the official download, with test-clean and any
# train-* or dev-* subsets, or a folder with `train` and `eval`.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM, 4 MFA, 5 vectors, 6 back ends, 7 scores, 8 error rates.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/common/systems.sh
source "$root/recipes/common/systems.sh"

start librispeech '' "$@"
systems=${systems:-$(setting systems)}
check_systems

stage 0
step prepare librispeech "$corpus" "$data"
run_steps
sets=()
for folder in "$data"/eval*; do sets+=("${folder##*/}"); done

verification_systems
finish
