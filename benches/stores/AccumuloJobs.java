package stores;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Properties;
import org.apache.accumulo.core.client.Accumulo;
import org.apache.accumulo.core.data.Key;
import org.apache.accumulo.core.data.Mutation;
import org.apache.accumulo.core.data.Value;
import org.apache.accumulo.hadoop.mapreduce.AccumuloInputFormat;
import org.apache.accumulo.hadoop.mapreduce.AccumuloOutputFormat;
import org.apache.accumulo.hadoop.mapreduce.partition.RangePartitioner;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.util.ToolRunner;

/** The benchmark's jobs with Accumulo's formats. The key {@code login} names the client's properties. */
public final class AccumuloJobs extends StoreJobs {
  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new AccumuloJobs(), args));
  }

  private Properties login() {
    return Accumulo.newClientProperties().from(getConf().get("login")).build();
  }

  @Override
  void write(Job job, String table) {
    job.setReducerClass(WriteRow.class);
    job.setOutputFormatClass(AccumuloOutputFormat.class);
    AccumuloOutputFormat.configure().clientProperties(login()).defaultTable(table).store(job);
  }

  @Override
  void partitionByRange(Job job, List<String> points) throws IOException {
    Path cuts = Files.createTempFile("cuts", ".txt");
    cuts.toFile().deleteOnExit();
    Files.write(cuts, points.stream().map(point -> Base64.getEncoder().encodeToString(point.getBytes(UTF_8))).toList());
    job.setPartitionerClass(RangePartitioner.class);
    job.getConfiguration().set(RangePartitioner.class.getName() + ".cutFile", cuts.toString());
  }

  @Override
  void read(Job job, String table) throws Exception {
    job.setMapperClass(CountCell.class);
    job.setInputFormatClass(AccumuloInputFormat.class);
    AccumuloInputFormat.configure().clientProperties(login()).table(table).store(job);
  }

  /** Writes a row as one mutation. */
  public static final class WriteRow extends Reducer<Text, Text, Text, Mutation> {
    @Override
    protected void reduce(Text row, Iterable<Text> cells, Context context) throws IOException, InterruptedException {
      var mutation = new Mutation(row);
      for (Text cell : cells) {
        byte[][] parts = parts(cell);
        mutation.put(parts[0], parts[1], parts[2]);
      }
      context.write(null, mutation);
    }
  }

  /** Emits a cell's family. */
  public static final class CountCell extends Mapper<Key, Value, Text, LongWritable> {
    private final Text family = new Text();

    @Override
    protected void map(Key key, Value value, Context context) throws IOException, InterruptedException {
      context.write(key.getColumnFamily(family), ONE);
    }
  }
}
