# shellcheck shell=bash disable=SC2154
# Verification systems by name, all on one UBM. A name is one of
#   VECTOR-BACKEND   gsv, ivector, ivector2 or mfalv, then cosine, plda or htplda
#   gmm-ubm, gmm-svm, gmm-svm-adaptive, jfa
# and may end in -znorm, -tnorm, -ztnorm, -snorm or -asnorm.
#
# The recipe sets `lists` (the data directories, with `train`) and `exp` (for the outputs), and
# defines `sides SET`, which sets `enrol`, `map`, `test` and `trials`. A role, such as `nap` or
# `z-cohort`, is trained on the data directory $lists/roles/ROLE, or on all of `train` without one.

BASES='((gsv|ivector2?|mfalv)-(cosine|plda|htplda)|gmm-ubm|gmm-svm|gmm-svm-adaptive|jfa)'

check_systems() {
  local system
  for system in ${systems//,/ }; do
    [[ $system =~ ^$BASES(-(z|t|zt|s|as)norm)?$ ]] ||
      die "There is no system $system. A name matches $BASES, then perhaps -(z|t|zt|s|as)norm."
  done
}

has_role() { [[ -n $1 && " $roles " == *" $1 "* ]]; }

# role ROLE: sets `subset` to the options that narrow `train` to it.
role() {
  subset=()
  if has_role "$1"; then subset=(--subset "$lists/roles/$1/utt2spk"); fi
}

# once STAGE COMMAND...: systems share steps, and each is planned only the first time.
once() {
  stage "$1"
  shift
  if [[ ${planned:-} != *"<$*>"* ]]; then step "$@"; fi
  planned+="<$*>"
}

features() { once 1 extract-mfcc "$lists/$1" "$exp/feats/$1.h5" @mfcc; }

statistics() {
  features "$1"
  once 2 extract-stats "$exp/ubm.h5" "$exp/feats/$1.h5" "$exp/stats/$1.h5"
}

# material KIND SET [ROLE]: plans what a back end scores, and sets `file` to it.
material() {
  local kind=$1 set=$2 name=${3:-$2} source=$exp/stats/$2.h5 model=$exp/ubm.h5 own=() subset
  role "${3:-}"
  if ((${#subset[@]} == 0)) && [[ $name != pooled ]]; then name=$set; fi
  if [[ $name == pooled ]]; then name=$set-pooled subset=(--by-speaker); fi
  file=$exp/$kind/$name.h5
  case $kind in
    feats | mfalv) features "$set" && source=$exp/feats/$set.h5 ;;
    *) statistics "$set" ;;
  esac
  case $kind in
    feats | stats)
      if [[ $name != "$set" ]]; then once 5 merge "$source" "$file" "${subset[@]}"; fi
      return
      ;;
    ivector*) model=$exp/tvm${kind#ivector}.h5 ;;
    mfalv) model=$exp/mfa.h5 ;;
    gumi) own=(--kind gumi) ;;
    gumi-adaptive) model=$exp/relevance.h5 own=(--kind gumi --adaptive) ;;
  esac
  once 5 extract-vectors "$model" "$source" "$file" "@${kind%2}" ${own[@]+"${own[@]}"} ${subset[@]+"${subset[@]}"}
}

train_jfa() {
  local name sets=()
  for name in $roles; do
    case $name in
      jfa-channels*) sets+=(--channel-data "$lists/roles/$name/utt2spk") ;;
      jfa-residual) sets+=(--residual-data "$lists/roles/$name/utt2spk") ;;
    esac
  done
  role jfa-voices
  once 6 train-jfa "$exp/ubm.h5" "$exp/stats/train.h5" "$model" @jfa ${sets[@]+"${sets[@]}"} ${subset[@]+"${subset[@]}"}
}

# train_system BASE: plans its models, and sets `kind` (of its material) and `model`.
train_system() {
  local stats=$exp/stats/train.h5
  kind=${1%%-*} model=$exp/$1/model.h5
  if [[ $1 != gmm-ubm && $kind != mfalv ]]; then statistics train; fi
  case $1 in
    gmm-ubm) kind=feats model=$exp/ubm.h5 && return ;;
    jfa) kind=stats && train_jfa && return ;;
    ivector*)
      role "tvm${kind#ivector}"
      once 3 train-tvm "$exp/ubm.h5" "$stats" "$exp/tvm${kind#ivector}.h5" @tvm ${subset[@]+"${subset[@]}"}
      ;;
    mfalv*) once 4 train-mfa "$exp/ubm.h5" "$exp/feats/train.h5" "$exp/mfa.h5" @mfa ;;
    gmm-svm-adaptive)
      role relevance
      once 3 train-relevance "$exp/ubm.h5" "$stats" "$exp/relevance.h5" @relevance ${subset[@]+"${subset[@]}"}
      ;;
  esac
  if [[ $kind == gmm ]]; then
    kind=gumi${1#gmm-svm}
    material "$kind" train nap
    once 6 train-cosine "$file" "$exp/$1/nap.h5" @nap
    material "$kind" train svm-background
    once 6 train-svm "$file" "$model" --background --transforms "$exp/$1/nap.h5" @svm
  else
    local backend=${1#*-}
    material "$kind" train "plda${kind//[a-z]/}"
    once 6 "train-${backend#ht}" "$file" "$model" "@$backend"
  fi
}

# score_system SYSTEM SET: plans $exp/SYSTEM/SET.scores.
score_system() {
  local base=$1 norm='' options=() side
  if [[ $1 == *norm ]]; then base=${1%-*} norm=${1##*-}; fi
  train_system "$base"
  if [[ $base == gmm-ubm ]]; then options+=(@gmm-ubm); fi
  if [[ -n $norm ]]; then
    options+=(--norm "${norm%norm}")
    for side in z t; do
      if [[ $norm =~ ^[zt]norm$ && $norm != "$side"norm ]]; then continue; fi
      if [[ $norm == *snorm ]]; then
        material "$kind" train "s-cohort${kind//[a-z-]/}"
      else
        material "$kind" train "$side-cohort"
      fi
      options+=("--$side-cohort" "$file")
    done
  fi
  sides "$2"
  if [[ $kind == gumi* && $map == */spk2utt ]]; then
    # The relevance factor is about duration, so a speaker's utterances become one long one.
    material "$kind" "$enrol" pooled
    options+=(--enrol "$file")
  elif [[ $enrol != "$test" ]]; then
    material "$kind" "$enrol"
    options+=(--enrol "$file" --enrol-map "$map")
  fi
  material "$kind" "$test"
  once 7 score "$file" "$trials" "$exp/$1/$2.scores" --model "$model" ${options[@]+"${options[@]}"}
}

# score_systems SET...
score_systems() {
  local system set
  features train
  role ubm
  once 2 train-ubm "$exp/feats/train.h5" "$exp/ubm.h5" @ubm ${subset[@]+"${subset[@]}"}
  for system in ${systems//,/ }; do
    for set in "$@"; do score_system "$system" "$set"; done
  done
}

# evaluate_systems SET TRIALS [OPTIONS]: of the scores below $work, with one plot of DET curves.
evaluate_systems() {
  local system scores=() labels=()
  stage 8
  for system in ${systems//,/ }; do
    evaluate "$system" "$1" "$work/$system/$1.scores" "${@:2}"
    scores+=("$work/$system/$1.scores") labels+=(--label "$system")
  done
  step plot-det "${scores[@]}" "$2" "$work/figures/det-$1.png" "${labels[@]}" @det
}
