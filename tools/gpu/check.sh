#!/usr/bin/env bash
# The bundle's gpu-check: gives each stage of stages.sh a time limit, and keeps the report.
# It uses only bash, coreutils, grep, sed and tar.
set -euo pipefail
export LC_ALL=C
bundle=$(dirname "$(realpath "$0")")

usage() {
  cat >&2 <<END
usage: gpu-check [--only STAGE,...] [--keys N] [--seconds N] [REPORT]
  --only     runs these stages, besides unpack and devices: ${stages[*]:2}
  --keys     the size of the timed batches, at least 2; by default they grow until they take seconds
  --seconds  the limit for the whole run; by default $usual_budget. A longer one lengthens each stage's too
  REPORT     by default gpu-report.json
END
  exit 2
}

# The limits add up to more than the budget, so that a slow machine can spend its time where it needs
# it. The sanitizers come last because they are the slowest.
stages=(unpack devices tests vectors commands server gen provision benchmarks memcheck racecheck synccheck)
declare -A limits=([unpack]=30 [devices]=45 [tests]=120 [vectors]=45 [commands]=60 [server]=60 [gen]=60
  [provision]=60 [benchmarks]=150 [memcheck]=90 [racecheck]=90 [synccheck]=60)
usual_budget=460
budget=$usual_budget

parse_arguments() {
  local name
  wanted=" ${stages[*]} "
  export TIMED_KEYS=
  while [[ ${1:-} == -* ]]; do
    case $1=${2:-} in
      --only=?*) wanted=" unpack devices ${2//,/ } " ;;
      --keys=*) [[ ${2:-} =~ ^([2-9]|[1-9][0-9]{1,6})$ ]] || usage && TIMED_KEYS=$2 ;;
      --seconds=*) [[ ${2:-} =~ ^[1-9][0-9]{0,5}$ ]] || usage && budget=$2 ;;
      *) usage ;;
    esac
    shift 2
  done
  for name in $wanted; do [[ -v limits[$name] ]] || usage; done
  (($# <= 1)) || usage
  report=$(realpath -m -- "${1:-gpu-report.json}")
  if [[ -e $report && ! -f $report ]] || ! : >"$report.new"; then
    echo "gpu-check: the report must be an ordinary file in a writable folder, and $report is not" >&2
    exit 2
  fi
}

# Prints standard input as one JSON string. Whatever is not printable ASCII becomes a question mark.
json_string() {
  printf '"%s"' "$(tr '\t' ' ' | tr -c ' -~\n' '?' | sed -z 's/\n$//; s/[\\"]/\\&/g; s/\n/\\n/g')"
}

# Prints the JSON values on standard input, one a line, as an array.
json_array() {
  printf '[%s]' "$(sed 's/^/    /; 1s/^/\n/; $!s/$/,/')"
}

describe_machine() {
  # On a sick driver nvidia-smi hangs too.
  { timeout --signal=KILL 10 nvidia-smi --format=csv,noheader \
    --query-gpu=driver_version,name,uuid,clocks.max.sm,power.limit >"$work/smi" || : >"$work/smi"; } 2>/dev/null
  printf '"cards": %s,\n' "$(cut -d , -f 2- "$work/smi" | while read -r card; do
    json_string <<<"$card" && echo
  done | json_array)"
  printf '"driver": %s,\n' "$({ cut -d , -f 1 "$work/smi" && cat /proc/driver/nvidia/version; } 2>/dev/null |
    sed -n 1p | json_string)"
  printf '"cpu": %s,\n' "$(sed -n '/^model name/{s/[^:]*: *//p;q}' /proc/cpuinfo | json_string)"
  printf '"cores": %s,\n' "$(nproc)"
  printf '"scratch_file_system": %s,\n' "$(stat --file-system --format=%T "$work" | json_string)"
}

# write_report VERDICT: replaces the report in one step, so that it is whole whenever the run dies.
write_report() {
  printf '{"format": 2,\n"verdict": "%s",\n%s\n"seconds": %s,\n"stages": {%s\n}}\n' \
    "$1" "$machine" "$SECONDS" "${finished%,}" >"$report.new"
  mv -f "$report.new" "$report"
}

# cases_of STAGE: prints the cases that it finished, one JSON object a line, even if it was killed.
cases_of() {
  case $1 in
    tests | vectors | *check)
      sed -En 's/^\[ +(OK|FAILED|SKIPPED) +\] ([[:alnum:]_./]+).* \(([0-9]+) ms\)$/\1 \2 \3/p' "$work/$1.log" |
        sed -E 's/^OK/passed/; s/^[A-Z]+/\L&/
          s/(.*) (.*) (.*)/{"name": "\2", "verdict": "\1", "milliseconds": \3}/'
      ;;
    benchmarks)
      # Google Benchmark writes a case over many lines, and writes numbers that JSON does not have.
      sed -En '/^    \{$/{:more;N;/\n    \},?$/!bmore;s/: -?(NaN|Infinity)/: null/g;s/\n */ /g;s/^ *|,$//g;p}' \
        "$work/$1.cases"
      ;;
    *) grep '}$' "$work/$1.cases" || true ;;
  esac
}

# record STAGE VERDICT SECONDS REASON
record() {
  local log=null
  touch "$work/$1".{cases,log}
  if [[ $2 == failed ]]; then
    verdict=failed
    log=$(tail -n 40 "$work/$1.log" | cut -c 1-500 | json_string)
  fi
  finished+=$(printf '\n  "%s": {"verdict": "%s", "seconds": %s, "reason": %s, "log": %s, "details": %s},' \
    "$1" "$2" "$3" "$(json_string <<<"$4")" "$log" "$(cases_of "$1" | json_array)")
  write_report incomplete
  summary+=("gpu-check: $1 $2 in $3 s${4:+: $4}")
}

# timeout leads a process group, which has all that the stage started.
stop_stage() {
  [[ -z $group ]] || kill -KILL -- "-$group" 2>/dev/null || true
  group=
}

run_stage() {
  local name=$1 start=$SECONDS limit=${limits[$1]} status=0 outcome=failed reason=
  if ((budget > usual_budget)); then limit=$((limit * budget / usual_budget)); fi
  limit=$((limit < budget - start ? limit : budget - start))
  if ((limit <= 0)); then
    record "$name" failed 0 "the run's $budget s were spent before this stage"
    return
  fi
  echo "== $name, at $start s" >&2
  # SIGKILL ends timeout too, so nothing waits for a process that is stuck in the driver. For the same
  # reason the stage writes to a file, and holds no pipe of our caller's.
  timeout --signal=KILL "$limit" "$bundle/stages.sh" "$name" "$work" </dev/null &>"$work/$name.log" &
  group=$!
  wait "$group" 2>/dev/null || status=$?
  stop_stage
  cat "$work/$name.log" >&2
  if [[ -s $work/$name.reason ]]; then reason=$(head -n 1 "$work/$name.reason"); fi
  case $status in
    0) outcome=passed reason= ;;
    77) outcome=skipped ;;
    137) reason="it was killed after $((SECONDS - start)) s of the $limit s that it may take" ;;
    *) reason=${reason:-exit $status} ;;
  esac
  record "$name" "$outcome" $((SECONDS - start)) "$reason"
}

parse_arguments "$@"
verdict=passed finished='' group='' machine='' summary=()
write_report incomplete
work=$(realpath "$(mktemp -d)")
trap 'stop_stage; timeout --signal=KILL 10 rm -rf "$work" || echo "gpu-check: could not remove $work" >&2' EXIT
machine=$(describe_machine)
write_report incomplete

for stage in "${stages[@]}"; do
  if [[ $wanted != *" $stage "* ]]; then
    record "$stage" skipped 0 "--only does not name it"
  elif [[ $verdict == failed && ! -e $work/has-a-card ]]; then
    record "$stage" skipped 0 "no card can be used"
  else
    run_stage "$stage"
  fi
done
write_report "$verdict"
printf '%s\n' "${summary[@]}" "gpu-check: $verdict in $SECONDS s; wrote $report" >&2
[[ $verdict == passed ]]
