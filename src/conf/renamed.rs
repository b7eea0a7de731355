//! Keys that Hadoop has renamed.

/// The current name of `key`.
pub(super) fn current(key: &str) -> &str {
    match key {
        "fs.default.name" => "fs.defaultFS",
        "hadoop.pipes.executable" => "mapreduce.pipes.executable",
        "hadoop.pipes.java.mapper" => "mapreduce.pipes.isjavamapper",
        "hadoop.pipes.java.recordreader" => "mapreduce.pipes.isjavarecordreader",
        "hadoop.pipes.java.recordwriter" => "mapreduce.pipes.isjavarecordwriter",
        "hadoop.pipes.java.reducer" => "mapreduce.pipes.isjavareducer",
        "keep.failed.task.files" => "mapreduce.task.files.preserve.failedtasks",
        "mapred.input.dir" => "mapreduce.input.fileinputformat.inputdir",
        "mapred.output.dir" => "mapreduce.output.fileoutputformat.outputdir",
        "mapred.reduce.tasks" => "mapreduce.job.reduces",
        _ => key,
    }
}
