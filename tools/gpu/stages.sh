#!/usr/bin/env bash
# stages.sh STAGE WORK: one stage of gpu-check, which exits 0 if it passed and 77 if it is skipped.
# It leaves the reason for a failure or a skip in $reason, and a line of JSON for each result in $cases.
set -Eeuo pipefail
bundle=$(dirname "$(realpath "$0")")
stage=$1 work=$2
reason=$work/$stage.reason cases=$work/$stage.cases
PATH=$work/bin:$PATH
# The stages start their own server, and reach it directly.
unset KEYGROVE_SERVER KEYGROVE_IDENTITY grpc_proxy https_proxy http_proxy
export KEYGROVE_STATE_DIR=$work/account # So that nothing stays in the user's home.

readonly fleet_set=LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4

fail() {
  echo "$*" >>"$reason"
  exit 1
}

skip() {
  echo "$*" >>"$reason"
  exit 77
}

trap 'fail "exit $? from: $BASH_COMMAND"' ERR

passed() { echo "{\"name\": \"$1\", \"verdict\": \"passed\"}" >>"$cases"; }

# Runs keygrove. If one of several cards is retired, the others finish the work and the command only
# warns, so a warning fails the stage too.
strictly() {
  local status=0
  keygrove "$@" 2>errors || status=$?
  cat errors >&2
  ((status == 0)) || fail "keygrove $1 exited $status: $(tail -n 1 errors)"
  ! grep -q 'warning:' errors || fail "$(grep -m 1 'warning:' errors)"
}

# list_cards [FLAGS]: writes the cards' lines of `keygrove devices` to the file `cards`.
list_cards() {
  keygrove devices --json "$@" >all-devices
  grep '"backend":"cuda"' all-devices >cards || fail "keygrove devices does not list the back end cuda"
}

require_every_card() {
  grep -v '"available":true' cards >unusable || return 0
  fail "$(sed -E 's/.*"name":"([^"]*)".*"reason":"((\\.|[^"\\])*)".*/\1 cannot be used: \2/' unusable | paste -sd ';')"
}

# check_card_made LISTING COUNT: for the output of `gen --json`.
check_card_made() {
  local made
  made=$(grep -c '"backend":"cuda"' "$1") || true
  ((made == $2)) || fail "the cards made $made keys of $2"
}

sign_and_verify() {
  local status=0
  echo firmware >firmware
  echo malware >malware
  strictly sign --key "$1.key" --in firmware --out "$1.sig"
  strictly verify --pub "$1.pub" --in firmware --sig "$1.sig"
  keygrove verify --pub "$1.pub" --in malware --sig "$1.sig" &>/dev/null || status=$?
  ((status == 1)) || fail "keygrove verify exited $status for another message"
}

# run_tests FILTER [COMMAND...]: a test skips itself when it finds no card, so here a skip is a failure.
run_tests() {
  local status=0
  "${@:2}" "$work/bin/card_test" --gtest_color=no "--gtest_filter=$1" 2>&1 | tee output || status=$?
  ((status == 0)) || fail "exit $status: $(grep -m 1 -E '^\[  FAILED  \]|^=+ ERROR SUMMARY|^=+ RACECHECK SUMMARY' output)"
  ! grep -q '^\[  SKIPPED \]' output || fail "a test did not run: $(grep -m 1 '^\[  SKIPPED \]' output)"
  grep -q '^\[       OK \]' output || fail "no test matches $1"
}

# sanitize TOOL FILTER
sanitize() {
  command -v compute-sanitizer >/dev/null || skip "compute-sanitizer is not on the PATH"
  run_tests "$2" compute-sanitizer --tool "$1" --error-exitcode 1
}

# timed ARGS...: runs keygrove, and sets `elapsed` and `cpu` in milliseconds.
timed() {
  local TIMEFORMAT='%3R %3U %3S' real user system
  { time strictly "$@" >listing 2>&3; } 3>&2 2>timing
  read -r real user system < <(tr -d . <timing)
  elapsed=$((10#$real)) cpu=$((10#$user + 10#$system))
}

# measure FUNCTION: the function makes its argument's number of keys with `timed`. A run of one key
# takes as long as the driver needs to wake, so the steady figures are those of a batch less that run.
measure() {
  local keys=1 waking waking_cpu steady line
  while true; do
    "$1" "$keys"
    line="{\"params\": \"$fleet_set\", \"keys\": $keys, \"milliseconds\": $elapsed, \"cpu_milliseconds\": $cpu"
    ((keys > 1)) || waking=$elapsed waking_cpu=$cpu
    steady=$((elapsed - waking))
    # In less than a second, the waking's own spread would swamp the figures.
    if ((steady >= 1000)); then
      line+=", \"steady_keys_per_second\": $((1000 * (keys - 1) / steady))"
      line+=", \"steady_cpu_microseconds_per_key\": $((1000 * (cpu - waking_cpu) / (keys - 1)))"
    fi
    echo "$line}" | tee -a "$cases"
    # The next run's syncs should not pay for this one's files.
    rm -r out
    sync --file-system .
    if ((keys == 1)); then
      keys=${TIMED_KEYS:-2048}
    elif [[ -n ${TIMED_KEYS:-} ]] || ((steady >= 4000 || keys >= 131072)); then
      return
    else
      keys=$((steady > 750 ? keys * 6000 / steady : keys * 8))
    fi
  done
}

generate_batch() {
  timed gen --backend cuda --params "$fleet_set" --count "$1" --out out --json
  check_card_made listing "$1"
  sign_and_verify "out/key-$(printf %06d $(($1 - 1)))" >/dev/null
}

provision_fleet() {
  { echo device_id && seq -f 'device-%07.0f' "$1"; } >devices.csv
  timed provision --backend cuda --params "$fleet_set" --devices devices.csv --recipient line.pub \
    --issuer factory.key --out out --json
  grep -qE "\"made\":\"?$1\"?[,}]" listing || fail "provision did not make $1 keys: $(<listing)"
  # Checking a large fleet would take as long as making it.
  if (($1 <= 2048)); then strictly check out --trust factory.pub; fi
}

stage_unpack() {
  "$bundle/zstd/bin/zstd" --decompress --stdout "$bundle/programs.tar.zst" |
    tar --extract --no-same-owner --directory "$work"
  "$work/bin/keygrove" --version || fail "programs cannot run in $work; set TMPDIR to a folder where they can"
}

stage_devices() {
  list_cards
  tee "$cases" <cards
  if grep -q '"available":true' cards; then touch "$work/has-a-card"; fi
  require_every_card
}

stage_tests() { run_tests '*/real:-*Vector*'; }

stage_vectors() {
  if [[ -d $work/shared ]]; then export KEYGROVE_SHARED=$work/shared; fi
  [[ -n ${KEYGROVE_SHARED:-} && -d $KEYGROVE_SHARED/vectors ]] ||
    skip "the bundle was built without the vectors, and KEYGROVE_SHARED names none"
  run_tests '*Vector*/real'
}

stage_commands() {
  local params backend seed_bytes
  while read -r params seed_bytes; do
    od -An -v -tx1 -N "$seed_bytes" /dev/urandom >seeds
    strictly gen --backend cuda --params "$params" --seed-file seeds --out cuda --json >listing
    check_card_made listing 1
    strictly gen --backend cpu --params "$params" --seed-file seeds --out cpu >/dev/null
    require_same {cuda,cpu}/key-000000.pub "the public key of $params"
    sign_and_verify cuda/key-000000
    rm -r cuda cpu
    passed "gen, sign and verify $params"
  done <<END
$fleet_set,LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8 48
XMSS-SHA2_10_256 96
END
  for params in SLH-DSA-SHA2-128{f,s}; do
    strictly gen --backend cuda --params "$params" --out "$params" --json >listing
    check_card_made listing 1
    for backend in cuda cpu; do
      mkdir "$params/$backend"
      strictly sign --backend "$backend" --deterministic --key "$params/key-000000.key" \
        --out-dir "$params/$backend" firmware malware
    done
    require_same "$params"/{cuda,cpu}/firmware.sig "a signature of $params"
    require_same "$params"/{cuda,cpu}/malware.sig "a signature of $params"
    strictly verify --pub "$params/key-000000.pub" --params "$params" --sig-dir "$params/cuda" firmware malware
    passed "gen, sign and verify $params"
  done
}

# require_same CARDS CPUS WHAT
require_same() {
  [[ -s $1 && $(sha256sum <"$1") == "$(sha256sum <"$2")" ]] || fail "the card and the CPU differ in $3"
}

stage_server() {
  local server remote start=$SECONDS status=0
  keygroved init config
  keygroved add-caller checker --config config --out checker
  keygroved serve --config config --listen 127.0.0.1:0 --require-gpu 2>served &
  server=$!
  until grep -q '"listening"' served && keygroved health --config config &>answer; do
    if ! kill -0 "$server" 2>/dev/null || ((SECONDS - start > 30)); then
      fail "the server did not become ready: $(tail -q -n 1 served answer | paste -sd ' ')"
    fi
    sleep 0.1
  done
  passed "ready with --require-gpu"

  remote=(--server "$(grep -m 1 -o '127.0.0.1:[0-9]*' served)" --identity checker)
  strictly gen "${remote[@]}" --backend cuda --params LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4 --count 64 \
    --verify full --out keys --json >listing
  check_card_made listing 64
  sign_and_verify keys/key-000063
  passed "remote gen"

  list_cards "${remote[@]}"
  require_every_card
  keygroved health --config config
  passed "still ready, with every card"

  kill -TERM "$server"
  wait "$server" || status=$?
  cat served
  ((status == 0)) || fail "the server exited $status after SIGTERM"
  ! grep -q device_retired served || fail "$(grep -m 1 device_retired served)"
  passed "clean SIGTERM"
}

stage_gen() { measure generate_batch; }

stage_provision() {
  strictly issuer --out factory
  strictly recipient --out line
  measure provision_fleet
}

stage_benchmarks() {
  local status=0
  "$work/bin/gpu" "--benchmark_out=$cases" --benchmark_out_format=json 2>&1 | tee output || status=$?
  ((status == 0)) || fail "exit $status: $(tail -n 1 output)"
  ! grep -qE '"(skipped|error_occurred)": true' "$cases" ||
    fail "a benchmark did not run: $(grep -m 1 -E '"(skip|error)_message"' "$cases")"
  grep -q '"run_name"' "$cases" || fail "no benchmark ran"
}

# The other tests make far too many keys to run under a sanitizer.
stage_memcheck() { sanitize memcheck '*BothShapes*/real:*AnyMix*/real:*JobsTaller*/real:*EachLayerSigns*/real:*Buffers*/real:*Abreast*/real'; }
stage_racecheck() { sanitize racecheck '*BothShapes*/real:*AnyMix*/real:*JobsTaller*/real:*EachLayerSigns*/real:*KeysAbreast*/real'; }
stage_synccheck() { sanitize synccheck '*BothShapes*/real:*AnyMix*/real:*JobsTaller*/real:*EachLayerSigns*/real:*KeysAbreast*/real'; }

mkdir "$work/$stage"
cd "$work/$stage"
"stage_$stage"
