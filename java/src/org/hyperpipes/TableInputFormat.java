package org.hyperpipes;

import java.io.IOException;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.mapred.InputFormat;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.pipes.Submitter;

/** Divides a table among the map tasks of a Pipes job. The child reads the cells itself. */
public class TableInputFormat implements InputFormat<FloatWritable, NullWritable> {
  /** Hadoop makes the instance. */
  public TableInputFormat() {}

  @Override
  public InputSplit[] getSplits(JobConf job, int wanted) throws IOException {
    if (Submitter.getIsJavaMapper(job)) {
      throw new IOException("hyperpipes: a Java mapper cannot read a table; leave out -map");
    }
    // -inputformat switches Java's reader on, and there is none.
    Submitter.setIsJavaRecordReader(job, false);
    return Plan.make(job).clone();
  }

  @Override
  public RecordReader<FloatWritable, NullWritable> getRecordReader(InputSplit split, JobConf job, Reporter reporter) {
    return new Progress();
  }

  /** With a native reader, Pipes passes the child's progress to `next` as the key. */
  private static final class Progress implements RecordReader<FloatWritable, NullWritable> {
    private volatile float progress;

    @Override
    public boolean next(FloatWritable key, NullWritable value) {
      progress = key.get();
      return true;
    }

    @Override
    public FloatWritable createKey() {
      return new FloatWritable();
    }

    @Override
    public NullWritable createValue() {
      return NullWritable.get();
    }

    @Override
    public long getPos() {
      return 0;
    }

    @Override
    public float getProgress() {
      return progress;
    }

    @Override
    public void close() {}
  }
}
