package org.hypertable.mapreduce;

/** Hypertable's name for {@link org.hyperpipes.TableInputFormat}, so that its job files keep working. */
public class TableInputFormat extends org.hyperpipes.TableInputFormat {
  /** Hadoop makes the instance. */
  public TableInputFormat() {}
}
