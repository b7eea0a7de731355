#!/usr/bin/env bash
# Times `ingest` and `cell_count` on a real server, beside the same jobs in Java with the store's own formats.
#   benches/stores.sh STORE [CELLS [ROUNDS [JOB...]]]
# Needs `cargo build --release --bins --examples`. Prints a Markdown table of medians, and fails if any
# job's result differs from the input. Jobs run in Hadoop's local job runner, two tasks at a time.
#
# benches/stores/STORE.sh defines start_store, which calls `serve` and sets store_flags (for hyperpipes),
# java_class, java_path and java_flags; and create_table, flush_table and drop_table, which take a name.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")/.."
[[ -f benches/stores/${1:-}.sh ]] || { echo "usage: benches/stores.sh STORE [CELLS [ROUNDS [JOB...]]]" >&2; exit 2; }
name=$1 cells=${2:-5000000} rounds=${3:-3}
jobs=("${@:4}")
((${#jobs[@]})) || jobs=(ingest-{java,submit,run,java-hash,submit-hash} count-{java,submit,run})
bin=$PWD/target/release
work=$PWD/target/bench/$name
rm -rf "$work"
mkdir -p "$work"
HADOOP_HOME=$(scripts/hadoop-home)
export HADOOP_HOME XDG_CACHE_HOME=$PWD/target/java/cache
families=(a b c)
splits=(4 8 c)

# Starts a launcher that ends with this script, and keeps the name=value lines that it prints.
declare -A server
serve() {
    local line
    coproc LAUNCHER { exec "$@" 2>"$work/server.log"; }
    while read -r line <&"${LAUNCHER[0]}"; do
        [[ $line == ready ]] && return
        if [[ $line == ?*=* ]]; then server[${line%%=*}]=${line#*=}; fi
    done
    echo "the server did not start; see $work/server.log" >&2
    exit 1
}

# Sends standard input to the launcher's control port, and prints the reply.
control() {
    exec 3<>"/dev/tcp/${server[control]/://}"
    cat >&3
    cat <&3
}

server_ticks() {
    for pid in "$LAUNCHER_PID" $(pgrep -P "$LAUNCHER_PID"); do cat "/proc/$pid/stat"; done |
        awk '{ ticks += $14 + $15 } END { print ticks }'
}

# Appends the command's seconds to the job's file: elapsed, its own CPU with its children's, and the servers' CPU.
measure() {
    local job=$1 before own TIMEFORMAT='%R %U %S'
    shift
    before=$(server_ticks)
    own=$({ time "$@" >"$work/$job.log" 2>&1; } 2>&1) || { tail -n 30 "$work/$job.log" >&2; exit 1; }
    echo "$own $(($(server_ticks) - before)) $(getconf CLK_TCK)" |
        awk '{ print $1, $2 + $3, $4 / $5 }' | tee -a "$work/$job.times" | sed "s/^/$job: /" >&2
}

# Rows of five cells, about 50 bytes each. The multiplier scatters the rows and repeats none.
generate() {
    awk -v cells="$1" -v names="${families[*]}" 'BEGIN {
        count = split(names, family)
        for (n = 0; n < cells; n++) {
            row = (int(n / 5) * 40503 * 2003) % 4294967296
            printf "%04x%04x-row\t%s:field%d\tvalue-%d-of-%d\n", row / 65536, row % 65536, family[n % 5 % count + 1], n % 5, n * 7, n
        }
    }'
}

common_flags=(-D mapreduce.local.map.tasks.maximum=2 -D mapreduce.local.reduce.tasks.maximum=2
    -D mapreduce.client.completion.pollinterval=100 -D "hadoop.tmp.dir=$work/tmp")

java_job() {
    HADOOP_CLASSPATH=$java_path "$HADOOP_HOME/bin/hadoop" "$java_class" "${common_flags[@]}" "${java_flags[@]}" "$@"
}

rust_job() {
    "$bin/hyperpipes" "$1" -program "$bin/examples/$2" "${common_flags[@]}" "${store_flags[@]}" "${@:3}"
}

# ingest HOW PARTITIONER INPUT TABLE
ingest() {
    case $1 in
        java) java_job ingest "$3" "$4" "$2" "${splits[@]}" ;;
        *) rust_job "$1" ingest -D "hypertable.table.output=$4" -D "hyperpipes.partitioner=$2" -input "$3" \
            -reduces $((${#splits[@]} + 1)) ;;
    esac
}

# count HOW TABLE
count() {
    rm -rf "$work/counts"
    case $1 in
        java) java_job count "$2" "$work/counts" ;;
        *) rust_job "$1" cell_count -D "hypertable.table.name=$2" -D hypertable.table.columns.all=true \
            -output "$work/counts" -reduces 1 ;;
    esac
}

agree() {
    [[ $2 == "$3" ]] || { echo "$1 gave a wrong result: $2, not $3" >&2; exit 1; }
}

generate "$cells" >"$work/cells.txt"
head -n $((cells / 5)) "$work/cells.txt" >"$work/warm.txt"
expected_cells=$(sort "$work/cells.txt" | cksum)
expected_counts=$(awk -F'[\t:]' '{ n[$2]++ } END { for (f in n) print f "\t" n[f] }' "$work/cells.txt" | sort)

# shellcheck source=/dev/null
source "benches/stores/$name.sh"
start_store

# The servers' JIT compilers warm up, and hyperpipes compiles its Java half.
create_table warm
measure warm-up ingest submit range "$work/warm.txt" warm
flush_table warm
measure warm-up count run warm
drop_table warm

loaded=
for ((round = 0; round < rounds; round++)); do
    for job in "${jobs[@]}"; do
        IFS=- read -r kind how partitioner <<<"$job"
        if [[ $kind == ingest ]]; then
            [[ -z $loaded ]] || drop_table "$loaded"
            loaded=cells_${round}_${job//-/_}
            create_table "$loaded"
            measure "$job" ingest "$how" "${partitioner:-range}" "$work/cells.txt" "$loaded"
            flush_table "$loaded"
            dump=("$bin/hyperpipes" table dump "$loaded" --no-timestamps "${store_flags[@]}")
            agree "$job" "$("${dump[@]}" | sed '1{/^#/d}' | cksum)" "$expected_cells"
        else
            measure "$job" count "$how" "${loaded:?an ingest job must come first}"
            agree "$job" "$(cat "$work"/counts/part-*)" "$expected_counts"
        fi
    done
done

echo "| $name, $cells cells, median of $rounds | Seconds | Task-side CPU | Server CPU |"
echo "|---|--:|--:|--:|"
for job in "${jobs[@]}"; do
    printf '| %s |' "$job"
    for column in 1 2 3; do
        printf ' %.1f |' "$(cut -d' ' -f$column "$work/$job.times" | sort -n | sed -n "$(((rounds + 1) / 2))p")"
    done
    echo
done
