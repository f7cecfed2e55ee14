# shellcheck shell=bash disable=SC2154
# Verification systems by name, trained on $data/train and tested on each set in `sets`.
# A name is VECTOR-BACKEND: gsv, ivector or mfalv, then cosine or plda.

uses() { [[ ,$systems, == *[,-]$1[,-]* ]]; }

check_systems() {
  local system
  for system in ${systems//,/ }; do
    [[ $system =~ ^(gsv|ivector|mfalv)-(cosine|plda)$ ]] ||
      die "There is no system $system. A name is gsv, ivector or mfalv, then -cosine or -plda."
  done
}

verification_systems() {
  local set vector system model

  stage 1
  for set in train "${sets[@]}"; do step extract-mfcc "$data/$set" "$work/feats/$set.h5" @mfcc; done

  stage 2
  step train-ubm "$work/feats/train.h5" "$work/ubm.h5" @ubm
  for set in train "${sets[@]}"; do
    step extract-stats "$work/ubm.h5" "$work/feats/$set.h5" "$work/stats/$set.h5"
  done

  stage 3
  if uses ivector; then step train-tvm "$work/ubm.h5" "$work/stats/train.h5" "$work/tvm.h5" @tvm; fi

  stage 4
  if uses mfalv; then step train-mfa "$work/ubm.h5" "$work/feats/train.h5" "$work/mfa.h5" @mfa; fi

  stage 5
  for vector in gsv:ubm:stats ivector:tvm:stats mfalv:mfa:feats; do
    IFS=: read -r vector model source <<<"$vector"
    uses "$vector" || continue
    for set in train "${sets[@]}"; do
      step extract-vectors "$work/$model.h5" "$work/$source/$set.h5" "$work/$vector/$set.h5" "@$vector"
    done
  done

  for system in ${systems//,/ }; do
    vector=${system%%-*} model=$work/$system/model.h5
    stage 6
    step "train-${system#*-}" "$work/$vector/train.h5" "$model" "@${system#*-}"
    for set in "${sets[@]}"; do
      stage 7
      step score "$work/$vector/$set.h5" "$data/$set/trials" "$work/$system/$set.scores" --model "$model"
      stage 8
      evaluate "$system" "$set" "$work/$system/$set.scores" "$data/$set/trials"
    done
  done
}
