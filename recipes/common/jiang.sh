# shellcheck shell=bash disable=SC2154
# Jiang and Leung's study: every kind of vector with every back end, swept over β or over EM
# iterations, and the time that the three main methods take. recipe.conf has the grids.

# Whether --systems, if given, names this KIND-BACKEND or, with no BACKEND, any system of KIND.
wanted() { [[ -z $systems || ,$systems, == *,$1-${2:+$2,}* ]]; }

# assess KIND POINT MODEL STATS [OPTIONS]: one point of a sweep, with each back end.
assess() {
  local kind=$1 point=$2 model=$3 stats=$4 set backend out
  local vectors=$work/vectors/$kind-$point
  wanted "$kind" || return 0
  stage 5
  for set in "$train" "$test"; do
    step extract-vectors "$model" "$stats/$set.h5" "$vectors/$set.h5" --kind "$kind" @align "${@:5}"
  done
  for backend in $backends; do
    wanted "$kind" "$backend" || continue
    out=$work/systems/$kind-$backend-$point
    stage 6
    step "train-$backend" "$vectors/$train.h5" "$out/model.h5" "@$backend"
    stage 7
    if [[ $task == verification ]]; then
      step score "$vectors/$test.h5" "$data/$test/trials" "$out/scores" --model "$out/model.h5"
      evaluate "${out##*/}" "$test" "$out/scores" "$data/$test/trials"
      continue
    elif [[ $backend == svm ]]; then
      step classify "$out/model.h5" "$vectors/$test.h5" "$out/ranking"
    else
      step classify "$out/model.h5" "$vectors/$test.h5" "$out/ranking" --enrol "$vectors/$train.h5"
    fi
    step --into "$out/ranking.json" eval-accuracy "$out/ranking" "$vectors/$test.h5"
    record "${out##*/}" "$test" "$out/ranking.json"
  done
}

# align MODEL FOLDER: the statistics from which all of that model's vectors are made.
align() {
  local set
  for set in "$train" "$test"; do step extract-stats "$1" "$work/feats/$set.h5" "$2/$set.h5" @align @stats; done
}

# latent_sweep tvm|mfa STAGE SOURCE: each iteration goes on from the model of the one before.
latent_sweep() {
  local name=$1 iteration kind kinds='' reached=0 stats=$work/stats/ubm init=()
  for kind in $(words "$name-kinds"); do if wanted "$kind"; then kinds+=" $kind"; fi; done
  [[ -n $kinds ]] || return 0
  for iteration in $(words iterations); do
    local model=$work/$name/iter$iteration.h5
    stage "$2"
    step "train-$name" "$work/ubm.h5" "$3" "$model" "@$name" --iters $((iteration - reached)) ${init[@]+"${init[@]}"}
    if [[ $name == mfa ]]; then
      stats=$work/stats/mfa-iter$iteration
      align "$model" "$stats"
    fi
    for kind in $kinds; do assess "$kind" "iter$iteration" "$model" "$stats"; done
    reached=$iteration init=(--init "$model")
  done
}

# A step's stamp holds the time that it took and the size of its output.
time_against_components() {
  local size set kind model folder dimension
  dimension=$(setting dimension)
  stage 8
  for size in $(words timing-components); do
    folder=$work/timing/$size
    step train-ubm "$work/feats/$ubm_set.h5" "$folder/ubm.h5" @ubm --components "$size"
    step train-tvm "$folder/ubm.h5" "$work/feats/$train.h5" "$folder/tvm.h5" @tvm --iters 1 --rank $((size * dimension))
    step train-mfa "$folder/ubm.h5" "$work/feats/$train.h5" "$folder/mfa.h5" @mfa --iters 1 --rank "$dimension"
    for kind in gsv:ubm ivector:tvm mfalv:mfa; do
      model=${kind#*:} kind=${kind%:*}
      record "$kind-components$size" training "$folder/.$model.h5.stamp"
      for set in "$train" "$test"; do
        step extract-vectors "$folder/$model.h5" "$work/feats/$set.h5" "$folder/$kind-$set.h5" "@timing-$kind"
        record "$kind-components$size" "$set" "$folder/.$kind-$set.h5.stamp"
      done
    done
  done
}

# jiang_study identification|verification UBM_SET TRAINING_SET TEST_SET
jiang_study() {
  task=$1 ubm_set=$2 train=$3 test=$4 backends=$(words backends)
  local set kind beta system known
  known=" $(words kinds) $(words tvm-kinds) $(words mfa-kinds) "
  for system in ${systems//,/ }; do
    [[ $known == *" ${system%-*} "* && " $backends " == *" ${system#*-} "* ]] ||
      die "There is no system $system. A name is KIND-BACKEND, of$known and $backends."
  done

  if [[ $task == verification ]]; then
    for set in $(printf '%s\n' "$ubm_set" "$train" | uniq); do held_out "$data/$set" "$data/$test"; done
  fi

  stage 1
  for set in $(printf '%s\n' "$ubm_set" "$train" "$test" | uniq); do
    step extract-mfcc "$data/$set" "$work/feats/$set.h5" @mfcc
  done
  stage 2
  step train-ubm "$work/feats/$ubm_set.h5" "$work/ubm.h5" @ubm
  align "$work/ubm.h5" "$work/stats/ubm"
  for kind in $(words kinds); do
    for beta in $(words betas); do assess "$kind" "beta$beta" "$work/ubm.h5" "$work/stats/ubm" --beta "$beta"; done
  done
  latent_sweep tvm 3 "$work/stats/ubm/$train.h5"
  latent_sweep mfa 4 "$work/feats/$train.h5"
  if [[ -z $systems ]]; then time_against_components; fi

  gather
  svtool plot-study ${force:+--force} "$work/results.tsv" "$work/figures"
  cat "$work/figures/summary.md" >&2
  cat "$work/results.tsv"
}
