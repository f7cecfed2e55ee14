# shellcheck shell=bash disable=SC2034
# What every recipe starts with: its arguments, and the words `stage`, `step` and `record`.
#
# `step` adds a command to a plan, and `run_steps` runs the plan in one process, skipping each step
# whose output is current. Call `run_steps` before any command of your own that reads a step's output.

set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

svtool() {
  if [[ -n ${SVTOOL_PYTHON:-} ]]; then "$SVTOOL_PYTHON" -P -m svtool "$@"; else command svtool "$@"; fi
}

die() {
  printf 'Error: %s\n' "$*" >&2
  exit 1
}

usage() {
  sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
  cat <<'END'

Options:
  --stage N, --stop-stage N  run only the stages from, or up to, N
  --nj N                     jobs: threads here, or array tasks and workers on a cluster
  --cmd local|slurm|sge|pbs  where they run
  --conf DIR                 option files that override those of conf/ line by line, or a name in conf/
  --systems A,B              the systems to build
  --allow-commands           run the entries of wav.scp that end in '|'
  --force                    replace files in WORK that the recipe did not make
END
}

absolute() { if [[ $1 == /* ]]; then printf %s "$1"; else printf %s "$PWD/$1"; fi; }

# start NAME DEFAULT_WORK ARGUMENTS...: with a DEFAULT_WORK, the recipe takes no corpus.
start() {
  recipe=$1 first_stage=0 last_stage=99 nj='' cmd=local conf='' systems='' study='' force='' allow_commands=''
  local default_work=$2 paths=()
  shift 2
  while (($#)); do
    if [[ $1 == --*=* ]]; then set -- "${1%%=*}" "${1#*=}" "${@:2}"; fi
    case $1 in
      -h | --help) usage && exit ;;
      --allow-commands) allow_commands=true && shift && continue ;;
      --force) force=true && shift && continue ;;
      --stage | --stop-stage | --nj) [[ ${2:-} =~ ^[0-9]+$ ]] || die "$1 takes a number." ;;
      --*) (($# > 1)) || die "$1 takes a value. See --help." ;;
      *) paths+=("$(absolute "$1")") && shift && continue ;;
    esac
    case $1 in
      --stage) first_stage=$((10#$2)) ;;
      --stop-stage) last_stage=$((10#$2)) ;;
      --nj) nj=$2 ;;
      --cmd) cmd=$2 ;;
      --conf) if [[ ! -d $2 && -d $root/conf/$2 ]]; then conf=$root/conf/$2; else conf=$(absolute "$2"); fi ;;
      --systems) systems=$2 ;;
      --study) study=$2 ;;
      *) die "There is no option $1. See --help." ;;
    esac
    shift 2
  done
  if [[ -n $default_work ]]; then
    ((${#paths[@]} <= 1)) || die "This recipe takes only WORK. See --help."
    work=${paths[0]:-$PWD/$default_work}
  else
    ((${#paths[@]} == 2)) || die "This recipe takes CORPUS and WORK. See --help."
    corpus=${paths[0]} work=${paths[1]}
    [[ -d $corpus ]] || die "The corpus $corpus is not a folder."
  fi
  [[ $cmd =~ ^(local|slurm|sge|pbs)$ ]] || die "--cmd is local, slurm, sge or pbs; not $cmd."
  [[ -z $conf || -d $conf ]] || die "--conf $conf is not a folder."
  if [[ -n $conf && -d $conf/$recipe ]]; then conf=$conf/$recipe; fi
  use_conf "$recipe"
  mkdir -p "$work"
  data=$work/data plan=() index='' active=true
}

# use_conf NAME...: the folders of conf/ to read. Later ones override, and --conf comes last.
use_conf() {
  local name
  conf_folders=()
  for name in "$@"; do conf_folders+=("$root/conf/$name"); done
  conf_folders+=(${conf:+"$conf"})
  [[ -z $study || $recipe == librispeech ]] || die "Only the librispeech recipe has --study."
}

# conf_files NAME: sets `files` to each NAME.conf that there is, the user's last.
conf_files() {
  local folder
  files=()
  for folder in "${conf_folders[@]}"; do
    if [[ -f $folder/$1.conf ]]; then files+=("$folder/$1.conf"); fi
  done
}

# setting NAME: the value of the last --NAME=value line in recipe.conf.
setting() { settings "$1" | tail -n 1; }

# settings NAME: a line for each --NAME=value, of the last recipe.conf that has one.
settings() {
  conf_files recipe
  awk -v name="--$1" '
    { sub(/^\357\273\277/, ""); sub(/(^|[ \t])#.*/, ""); gsub(/^[ \t]+|[ \t\r]+$/, "") }
    { key = $0; sub(/[ \t]*=.*/, "", key) }
    key == name {
      if (FILENAME != source) values = ""
      sub(/^[^=]*=[ \t]*/, ""); gsub(/^"|"$/, "")
      source = FILENAME; values = values $0 "\n"
    }
    END { printf "%s", values }' "${files[@]}"
}

# words NAME: a setting that is a list, with commas or spaces.
words() { setting "$1" | tr , ' '; }

# stage N: the steps that follow belong to stage N.
stage() {
  if (($1 >= first_stage && $1 <= last_stage)); then active=true; else active=false; fi
  if (($1 > last_stage)); then stopped=true; fi
}

# step [--into FILE] COMMAND ARGUMENTS...: @NAME stands for --config with each NAME.conf.
step() {
  $active || return 0
  local word file command=()
  for word in "$@"; do
    if [[ $word == @* ]]; then
      conf_files "${word#@}"
      for file in ${files[@]+"${files[@]}"}; do command+=(--config "$file"); done
    else
      command+=("$word")
    fi
  done
  plan+=("${#command[@]}" "${command[@]}")
}

run_steps() {
  ((${#plan[@]})) || return 0
  local site=(--config "$root/conf/cluster.conf")
  if [[ -n $conf && -f $conf/cluster.conf ]]; then site+=(--config "$conf/cluster.conf"); fi
  printf '%s\0' "${plan[@]}" | svtool run-steps "$work" --cmd "$cmd" ${nj:+--nj "$nj"} "${site[@]}" \
    ${force:+--force} ${allow_commands:+--allow-commands}
  plan=()
}

# held_out TRAINING EVALUATION: stops the recipe if the two data directories share a speaker.
held_out() { step --into "$2/.held-out-of-${1##*/}.json" validate-data "$1" --held-out "$2" --no-audio; }

# record SYSTEM SET FILE: the metrics in this JSON file below WORK go into results.tsv.
record() { index+=$1$'\t'$2$'\t'${3#"$work"/}$'\n'; }

# evaluate SYSTEM SET SCORES TRIALS [OPTIONS]
evaluate() {
  step --into "$3.json" eval-eer "$3" "$4" @eval "${@:5}"
  record "$1" "$2" "$3.json"
}

# Runs the plan and, if no stage was left for later, writes results.tsv.
gather() {
  run_steps
  if ${stopped:-false}; then exit 0; fi
  if [[ -f $root/conf/$recipe/paper.tsv ]]; then record paper paper "$root/conf/$recipe/paper.tsv"; fi
  printf %s "$index" >"$work/results.index"
  svtool tabulate ${force:+--force} "$work/results.index" "$work/results.tsv"
}

finish() {
  gather
  cat "$work/results.tsv"
}
