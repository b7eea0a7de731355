package stores;

import java.io.IOException;
import java.util.List;
import org.apache.hadoop.conf.Configurable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.io.ImmutableBytesWritable;
import org.apache.hadoop.hbase.mapreduce.HRegionPartitioner;
import org.apache.hadoop.hbase.mapreduce.TableMapReduceUtil;
import org.apache.hadoop.hbase.mapreduce.TableMapper;
import org.apache.hadoop.hbase.mapreduce.TableOutputFormat;
import org.apache.hadoop.hbase.mapreduce.TableReducer;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.util.ToolRunner;

/** The benchmark's jobs with HBase's table formats. */
public final class HBaseJobs extends StoreJobs {
  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(HBaseConfiguration.create(), new HBaseJobs(), args));
  }

  @Override
  void write(Job job, String table) {
    job.setReducerClass(WriteRow.class);
    job.setOutputFormatClass(TableOutputFormat.class);
    job.getConfiguration().set(TableOutputFormat.OUTPUT_TABLE, table);
  }

  @Override
  void partitionByRange(Job job, List<String> points) {
    job.setPartitionerClass(ByRegion.class);
  }

  @Override
  void read(Job job, String table) throws IOException {
    Scan scan = new Scan().setCacheBlocks(false);
    TableMapReduceUtil.initTableMapperJob(table, scan, CountCells.class, Text.class, LongWritable.class, job, false);
  }

  /** HBase's partitioner, for keys that are texts. */
  public static final class ByRegion extends Partitioner<Text, Text> implements Configurable {
    private final HRegionPartitioner<Text, Text> regions = new HRegionPartitioner<>();

    @Override
    public int getPartition(Text row, Text cell, int reducers) {
      return regions.getPartition(new ImmutableBytesWritable(row.copyBytes()), cell, reducers);
    }

    @Override
    public void setConf(Configuration conf) {
      regions.setConf(conf);
    }

    @Override
    public Configuration getConf() {
      return regions.getConf();
    }
  }

  /** Writes a row as one put. */
  public static final class WriteRow extends TableReducer<Text, Text, Text> {
    @Override
    protected void reduce(Text row, Iterable<Text> cells, Context context) throws IOException, InterruptedException {
      var put = new Put(row.copyBytes());
      for (Text cell : cells) {
        byte[][] parts = parts(cell);
        put.addColumn(parts[0], parts[1], parts[2]);
      }
      context.write(null, put);
    }
  }

  /** Emits each cell's family. */
  public static final class CountCells extends TableMapper<Text, LongWritable> {
    private final Text family = new Text();

    @Override
    protected void map(ImmutableBytesWritable row, Result cells, Context context)
        throws IOException, InterruptedException {
      for (Cell cell : cells.rawCells()) {
        family.set(cell.getFamilyArray(), cell.getFamilyOffset(), cell.getFamilyLength());
        context.write(family, ONE);
      }
    }
  }
}
