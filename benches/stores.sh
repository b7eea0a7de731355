#!/usr/bin/env bash
# Times jobs and `table` commands on a real server, the jobs beside the same ones in Java with the store's own formats.
#   benches/stores.sh STORE [CELLS [ROUNDS [JOB...]]]
# Needs `cargo build --release --bins --examples`. Prints a Markdown table of medians, and fails if any
# result differs from the input. Hadoop's jobs run in its local job runner, two tasks at a time.
#
# A JOB is one of these, where HOW is java, submit or run:
#   ingest-HOW, ingest-HOW-hash    with range or hash partitioning
#   count-HOW                      of the table that the last ingest wrote
#   invert-HOW, invert-HOW-sample  into a table of which one tablet takes 90% of the rows; not in Java
#   commands, commands-wide        on short rows, or on one row with a tenth as many cells
#
# benches/stores/STORE.sh defines start_store, which calls `serve` and sets store_flags (for hyperpipes), java_class,
# java_flags and manages_tables; and create_table, flush_table and drop_table, which take a name.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")/.."
[[ -f benches/stores/${1:-}.sh ]] || { echo "usage: benches/stores.sh STORE [CELLS [ROUNDS [JOB...]]]" >&2; exit 2; }
name=$1 cells=${2:-5000000} rounds=${3:-3}
jobs=("${@:4}")
((${#jobs[@]})) || jobs=(ingest-{java,submit,run,java-hash,submit-hash} count-{java,submit,run}
    invert-submit{,-sample} commands{,-wide})
bin=$PWD/target/release
work=$PWD/target/bench/$name
rm -rf "$work"
mkdir -p "$work"
HADOOP_HOME=$(scripts/hadoop-home)
export HADOOP_HOME XDG_CACHE_HOME=$PWD/target/java/cache
families=(a b c link from)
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

server_ticks() {
    for pid in "$LAUNCHER_PID" $(pgrep -P "$LAUNCHER_PID"); do cat "/proc/$pid/stat"; done |
        awk '{ ticks += $14 + $15 } END { print ticks }'
}

# Appends the command's seconds to the job's file: elapsed, its own CPU with its children's, and the servers' CPU.
measured=()
measure() {
    local job=$1 before own TIMEFORMAT='%R %U %S'
    shift
    [[ $job == warm-up || -f $work/$job.times ]] || measured+=("$job")
    before=$(server_ticks)
    own=$({ time "$@" >"$work/$job.log" 2>&1; } 2>&1) || { tail -n 30 "$work/$job.log" >&2; exit 1; }
    echo "$own $(($(server_ticks) - before)) $(getconf CLK_TCK)" |
        awk '{ print $1, $2 + $3, $4 / $5 }' | tee -a "$work/$job.times" | sed "s/^/$job: /" >&2
}

# generate CELLS short|wide|links. A cell has about 50 bytes. The multiplier scatters the rows and repeats none.
generate() {
    awk -v cells="$1" -v shape="$2" '
    function scattered(n) {
        n = (n * 40503 * 2003) % 4294967296
        return sprintf("%04x%04x", n / 65536, n % 65536)
    }
    BEGIN {
        split("a b c", family)
        for (n = 0; n < cells; n++) {
            row = shape == "wide" ? "wide" : scattered(int(n / 5))
            column = family[n % 5 % 3 + 1] ":field" (shape == "wide" ? scattered(n) : n % 5)
            if (shape == "links") column = "link:" (n % 10 ? "5" : substr("19d", n % 3 + 1, 1)) scattered(n)
            printf "%s-row\t%s\tvalue-%d-of-%d\n", row, column, n * 7, n
        }
    }'
}

cells_in() { if [[ $1 == wide ]]; then echo $((cells / 10)); else echo "$cells"; fi; }

# input SHAPE: prints the path of a file of such cells.
input() {
    [[ -f $work/$1.txt ]] || generate "$(cells_in "$1")" "$1" >"$work/$1.txt"
    echo "$work/$1.txt"
}

# digest SHAPE: prints the checksum of those cells in order.
digest() {
    [[ -f $work/$1.digest ]] || sort "$(input "$1")" | cksum >"$work/$1.digest"
    cat "$work/$1.digest"
}

table() { "$bin/hyperpipes" table "$@" "${store_flags[@]}"; }

dumped() { table dump "$1" --no-timestamps --no-header | cksum; }

common_flags=(-D mapreduce.local.map.tasks.maximum=2 -D mapreduce.local.reduce.tasks.maximum=2
    -D mapreduce.client.completion.pollinterval=100 -D "hadoop.tmp.dir=$work/tmp")

java_job() {
    HADOOP_CLASSPATH=$work/classes:$java_jars "$HADOOP_HOME/bin/hadoop" "stores.$java_class" "${common_flags[@]}" \
        "${java_flags[@]}" "$@"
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

time_ingest() {
    [[ -z $loaded ]] || drop_table "$loaded"
    loaded=$fresh
    create_table "$loaded"
    measure "$job" ingest "$how" "${variant:-range}" "$(input short)" "$loaded"
    flush_table "$loaded"
    agree "$job" "$(dumped "$loaded")" "$(digest short)"
}

time_count() {
    measure "$job" count "$how" "${loaded:?an ingest job must come first}"
    agree "$job" "$(cat "$work"/counts/part-*)" \
        "$(awk -F'[\t:]' '{ n[$2]++ } END { for (f in n) print f "\t" n[f] }' "$(input short)" | sort)"
}

time_invert() {
    if [[ ! -f $work/links.txt ]]; then
        create_table links
        table load links "$(input links)" >&2
        flush_table links
        awk -F'[\t:]' '{ print $3 "\tfrom:" $1 "\t" }' "$(input links)" >"$work/backlinks.txt"
    fi
    create_table "$fresh"
    measure "$job" rust_job "$how" invert -D hypertable.table.name=links -D hypertable.table.columns=link \
        -D "hypertable.table.output=$fresh" -D hyperpipes.output.visibility= ${variant:+-D hyperpipes.partitioner.sample=true}
    grep -o 'Reducer balance.*' "$work/$job.log" | sed "s/^/$job: /" >>"$work/notes"
    agree "$job" "$(dumped "$fresh")" "$(digest backlinks)"
    drop_table "$fresh"
}

time_commands() {
    local shape=${how:-short} file command
    file=$(input "$shape")
    if $manages_tables; then measure "$job create" create_table "$fresh"; else create_table "$fresh"; fi
    measure "$job load" table load "$fresh" "$file"
    if $manages_tables; then measure "$job compact" table compact "$fresh"; else flush_table "$fresh"; fi
    measure "$job list" table list
    for command in show splits count; do measure "$job $command" table "$command" "$fresh"; done
    agree "$job count" "$(<"$work/$job count.log")" "$(cells_in "$shape")"
    measure "$job scan --limit 1" table scan "$fresh" --limit 1
    measure "$job dump" dumped "$fresh"
    agree "$job dump" "$(<"$work/$job dump.log")" "$(digest "$shape")"
    measure "$job copy" table copy "$fresh" --to "$work/copies"
    rm -r "$work/copies"
    if $manages_tables; then measure "$job drop" drop_table "$fresh"; else drop_table "$fresh"; fi
}

# shellcheck source=/dev/null
source "benches/stores/$name.sh"
start_store
# Java's jobs run on the same Hadoop as ours, not on the one that the store brings.
java_jars=$(scripts/classpath "$name" | tr : '\n' | grep -v /org/apache/hadoop/ | paste -sd:)
javac -Xlint -Xlint:-path,-classfile -Werror -proc:none -cp "$(scripts/classpath "$name")" -d "$work/classes" \
    benches/stores/{StoreJobs,"$java_class"}.java

# The servers' JIT compilers warm up, and hyperpipes compiles its Java half.
generate $((cells < 1000000 ? cells : 1000000)) short >"$work/warm.txt"
create_table warm
measure warm-up ingest submit range "$work/warm.txt" warm
flush_table warm
measure warm-up count run warm
drop_table warm

loaded=
touch "$work/notes"
for ((round = 0; round < rounds; round++)); do
    for job in "${jobs[@]}"; do
        IFS=- read -r kind how variant <<<"$job"
        fresh=${job//-/_}_$round
        "time_$kind"
    done
done

echo "| $name, $cells cells, median of $rounds | Seconds | Task-side CPU | Server CPU |"
echo "|---|--:|--:|--:|"
for job in "${measured[@]}"; do
    printf '| %s |' "$job"
    for column in 1 2 3; do
        printf ' %.2f |' "$(cut -d' ' -f$column "$work/$job.times" | sort -n | sed -n "$(((rounds + 1) / 2))p")"
    done
    echo
done
sort -u "$work/notes"
