# shellcheck shell=bash disable=SC2034,SC2154
# Gathering a recipe's results into WORK/results.tsv.

recorded=()

# record SYSTEM SET FILE: the metrics in this JSON file go into results.tsv.
record() { recorded+=("$1" "$2" "${3#"$work"/}"); }

# Writes results.tsv, and sets `index` to a line of `SYSTEM SET FILE` for each result in it, with tabs.
# With --systems, the other systems' results stay.
gather_results() {
  if [[ -f $conf/paper.tsv ]]; then record paper paper "$conf/paper.tsv"; fi
  if $dry_run; then
    printf -v index '%s\t%s\t%s\n' "${recorded[@]}"
  else
    if $some_systems; then ask index keep "${recorded[@]}"; else ask index replace "${recorded[@]}"; fi
    index=$reply
  fi
  run svtool tabulate "$work/results.index" "$work/results.tsv"
}

# print_results TABLE...: the recipe's last word. The tables go to standard error.
print_results() {
  if $dry_run; then return; fi
  ask remove-stale-figures
  cat "$@" >&2
  cat "$work/results.tsv"
}
