package org.hyperpipes;

import java.io.ByteArrayInputStream;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.util.StringUtils;

/** The rows that one map task reads. It is written as a length and bytes, which only Rust reads. */
public final class TableSplit implements InputSplit {
  private byte[] bytes = {};
  // Hadoop keeps these two beside the split, and asks for them only before it is written.
  private long size;
  private String[] hosts = {};

  /** Hadoop makes the instance. */
  public TableSplit() {}

  /** From three items a split: its bytes, its size, and its hosts with commas between them. */
  static TableSplit[] all(Frame frame) throws IOException {
    TableSplit[] splits = new TableSplit[frame.size() / 3];
    for (int index = 0; index < splits.length; index++) {
      TableSplit split = new TableSplit();
      split.readFields(new DataInputStream(new ByteArrayInputStream(frame.bytes(3 * index))));
      split.size = Long.parseLong(frame.text(3 * index + 1));
      split.hosts = StringUtils.getTrimmedStrings(frame.text(3 * index + 2));
      splits[index] = split;
    }
    return splits;
  }

  @Override
  public long getLength() {
    return size;
  }

  @Override
  public String[] getLocations() {
    return hosts.clone();
  }

  @Override
  public void write(DataOutput out) throws IOException {
    WritableUtils.writeVInt(out, bytes.length);
    out.write(bytes);
  }

  @Override
  public void readFields(DataInput in) throws IOException {
    bytes = new byte[WritableUtils.readVInt(in)];
    in.readFully(bytes);
  }
}
