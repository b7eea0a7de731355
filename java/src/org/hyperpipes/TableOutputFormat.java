package org.hyperpipes;

import java.io.IOException;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.OutputFormat;
import org.apache.hadoop.mapred.RecordWriter;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.util.Progressable;

/** Plans a Pipes job that writes a table. The child writes the cells itself. */
public class TableOutputFormat implements OutputFormat<Object, Object> {
  /** Hadoop makes the instance. */
  public TableOutputFormat() {}

  @Override
  public void checkOutputSpecs(FileSystem ignored, JobConf job) throws IOException {
    Plan.make(job);
  }

  @Override
  public RecordWriter<Object, Object> getRecordWriter(
      FileSystem ignored, JobConf job, String name, Progressable progress) {
    return new RecordWriter<Object, Object>() {
      @Override
      public void write(Object key, Object value) throws IOException {
        throw new IOException("hyperpipes: TableOutputFormat takes no records; the job must write to a TableWriter");
      }

      @Override
      public void close(Reporter reporter) {}
    };
  }
}
