#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] --conf DIR CORPUS WORK
#
# You, Li, Ma and Lee's comparison on NIST SRE 2008, by gender. It has not been run on the licensed
# corpus. DIR/recipe.conf names your training data: see conf/sre08/recipe.conf.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM, Φ and JFA, 4 MFA, 5 i-vectors, 6 PLDA, 7 scores, 8 all systems.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/studies/systems.sh
source "$root/recipes/studies/systems.sh"

read_arguments "CORPUS WORK" "$@"
use_conf sre08
role_names=(ubm relevance nap svm-background {t,z}-cohort {tvm,plda,s-cohort}{,2}
  jfa-{voices,channels-{telephone,microphone,interview},residual})
use_settings systems "${role_names[@]}"
kind_of[ivector2]=ivector extractor_of[ivector2]=tvm2 # iVP-II, which has more training data
choose_systems
for role in "${role_names[@]}"; do
  [[ -n ${setting[$role]} ]] || die "recipe.conf names no data directory for --$role. See $conf/recipe.conf."
done

# combine OUT DATA...: with no options, subset-data copies a lone directory.
combine() { if (($# > 2)); then run svtool combine-data "${@:2}" "$1"; else run svtool subset-data "$2" "$1"; fi; }
sides() { enrol=short2 test=$1 map=$lists/short2/models trials=$lists/$1/trials; }
use_gender() {
  lists=$data/$1 roles=$data/$1/roles exp=$work/$1 feats=$work/$1/feats stats=$work/$1/stats tests=()
  for set in short3 10sec; do prepared "$lists/$set" && tests+=("$set"); done
  prepared "$lists/short2"
}

if stage 0 "Lists"; then
  run svtool prepare sre08 --config "$conf/prepare.conf" "$corpus" "$data"
  for role in "${role_names[@]}"; do
    mapfile -t folders <<<"${setting[$role]}"
    for i in "${!folders[@]}"; do [[ ${folders[i]} == /* ]] || folders[i]=$corpus/${folders[i]}; done
    combine "$data/roles/$role" "${folders[@]}"
  done
  combine "$data/train" "${role_names[@]/#/"$data"/roles/}"
fi

for gender in f m; do
  use_gender "$gender" || continue

  if stage 0 "Lists of gender $gender"; then
    # The lists do not say who speaks, but a recording that is in both would show.
    for set in short2 "${tests[@]}"; do held_out "$data/train" "$lists/$set"; done
    run svtool subset-data --gender "$gender" "$data/train" "$lists/train"
    for role in "${role_names[@]}"; do run svtool subset-data --gender "$gender" "$data/roles/$role" "$roles/$role"; done
  fi

  if stage 1 "Features"; then
    for set in train short2 "${tests[@]}"; do
      run svtool extract-mfcc --config "$conf/mfcc.conf" "$lists/$set" "$feats/$set.h5"
    done
  fi

  if stage 2 "Background model and statistics"; then
    run svtool train-ubm --config "$conf/ubm.conf" --subset "$roles/ubm/utt2spk" "$feats/train.h5" "$exp/ubm.h5"
    for set in train short2 "${tests[@]}"; do
      run svtool extract-stats --config "$conf/stats.conf" "$exp/ubm.h5" "$feats/$set.h5" "$stats/$set.h5"
    done
  fi

  if stage 3 "Models of the statistics"; then
    for tvm in tvm tvm2; do
      uses "$tvm" && run svtool train-tvm --config "$conf/tvm.conf" --subset "$roles/$tvm/utt2spk" \
        "$exp/ubm.h5" "$stats/train.h5" "$exp/$tvm.h5"
    done
    wanted 'gmm-svm-adaptive*' && run svtool train-relevance --config "$conf/relevance.conf" \
      --subset "$roles/relevance/utt2spk" "$exp/ubm.h5" "$stats/train.h5" "$exp/relevance.h5"
    wanted 'jfa*' && run svtool train-jfa --config "$conf/jfa.conf" --subset "$roles/jfa-voices/utt2spk" \
      --channel-data="$roles"/jfa-channels-{telephone,microphone,interview}/utt2spk \
      --residual-data "$roles/jfa-residual/utt2spk" "$exp/ubm.h5" "$stats/train.h5" "$exp/jfa.h5"
  fi

  if uses mfa && stage 4 "Mixture of factor analysers"; then
    run svtool train-mfa --config "$conf/mfa.conf" --subset "$roles/ubm/utt2spk" "$exp/ubm.h5" "$feats/train.h5" "$exp/mfa.h5"
  fi

  if wanted 'ivector-plda*' && stage 5 "I-vectors of iVP-I"; then
    for role in plda s-cohort; do
      run svtool extract-vectors --config "$conf/ivector.conf" --subset "$roles/$role/utt2spk" \
        "$exp/tvm.h5" "$stats/train.h5" "$exp/ivector/$role.h5"
    done
    for set in short2 "${tests[@]}"; do
      run svtool extract-vectors --config "$conf/ivector.conf" "$exp/tvm.h5" "$stats/$set.h5" "$exp/ivector/$set.h5"
    done
  fi

  if wanted 'ivector-plda*' && stage 6 "PLDA"; then
    run svtool train-plda --config "$conf/plda.conf" "$exp/ivector/plda.h5" "$exp/ivector-plda/model.h5"
  fi

  if wanted ivector-plda-snorm && stage 7 "Scores with S-norm"; then
    for set in "${tests[@]}"; do
      run svtool score --model "$exp/ivector-plda/model.h5" --norm s --{z,t}-cohort="$exp/ivector/s-cohort.h5" \
        --enrol "$exp/ivector/short2.h5" --enrol-map "$lists/short2/models" \
        "$exp/ivector/$set.h5" "$lists/$set/trials" "$exp/ivector-plda-snorm/$set.scores"
    done
  fi

  if stage 8 "The other systems"; then
    for set in "${tests[@]}"; do score_systems "$set"; done
  fi
done

if stage 8 "Error rates over both genders"; then
  for set in short3 10sec; do
    prepared "$data/$set.trials" || continue
    for system in "${systems[@]}"; do
      parts=()
      for gender in f m; do prepared "$data/$gender/$set" && parts+=("$work/$gender/$system/$set.scores"); done
      run svtool merge "${parts[@]}" "$work/$system/$set.scores"
    done
    evaluate_systems "$set" "$data/$set.trials" --conditions "$data/$set.conditions"
  done
  gather_results
  for set in short3 10sec; do prepared "$data/$set.trials" && plot_systems "$set" "$data/$set.trials"; done
  run svtool summarise --set 10sec "$work/results.tsv" "$work/table4.md"
  run svtool summarise --set=short3:{itv-itv,itv-tel,tel-tel,tel-mic,tel-itv} "$work/results.tsv" "$work/table5.md"
  print_results "$work/table4.md" "$work/table5.md"
fi
