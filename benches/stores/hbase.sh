# HBase's part of benches/stores.sh.
# shellcheck shell=bash disable=SC2034,SC2154

start_store() {
    export HADOOP_OPTS="@$PWD/java/hbase/jvm.options ${HADOOP_OPTS:-}"
    serve java @java/hbase/jvm.options -Xms3g -Xmx3g -cp "$(scripts/javac java/hbase hbase)" HBaseCluster "$work/server"
    store_flags=(-D "hyperpipes.store=hbase://${server[zookeeper]}")
    java_class=HBaseJobs
    # The jobs run on the same Hadoop as ours, not on the one that HBase brings.
    java_path=$(scripts/javac benches/stores/hbase hbase | tr : '\n' | grep -v /org/apache/hadoop/ | paste -sd:)
    java_flags=(-D "hbase.zookeeper.quorum=${server[zookeeper]}")
}

create_table() {
    local point
    for point in "${splits[@]}"; do printf %s "$point" | base64; done >"$work/splits.txt"
    "$bin/hyperpipes" table create "$1" "${families[@]}" --splits "$work/splits.txt" "${store_flags[@]}" >&2
}

flush_table() { agree "flush $1" "$(printf '%s\n' "flush $1" . | control)" ok; }

drop_table() { "$bin/hyperpipes" table drop "$1" "${store_flags[@]}" >&2; }
