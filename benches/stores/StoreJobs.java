package stores;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;
import org.apache.hadoop.util.Tool;

/**
 * The examples ingest and cell_count in Java. Each store has a subclass.
 *
 * <pre>
 * ingest INPUT TABLE range|hash SPLIT_POINT...
 * count TABLE OUTPUT
 * </pre>
 */
public abstract class StoreJobs extends Configured implements Tool {
  static final LongWritable ONE = new LongWritable(1);

  /** Sets the output format, and a reducer that is given a row and its {@code column TAB value} texts. */
  abstract void write(Job job, String table) throws Exception;

  /** Sets a partitioner that gives each tablet one reducer. */
  abstract void partitionByRange(Job job, List<String> points) throws Exception;

  /** Sets the input format, and a mapper that emits each cell's family and {@link #ONE}. */
  abstract void read(Job job, String table) throws Exception;

  @Override
  public final int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf());
    if (args[0].equals("ingest")) {
      List<String> points = new ArrayList<>(Arrays.asList(args).subList(4, args.length));
      FileInputFormat.addInputPath(job, new Path(args[1]));
      job.setMapperClass(SplitLine.class);
      job.setMapOutputKeyClass(Text.class);
      job.setMapOutputValueClass(Text.class);
      job.setNumReduceTasks(points.size() + 1);
      write(job, args[2]);
      if (args[3].equals("range")) {
        partitionByRange(job, points);
      }
    } else {
      read(job, args[1]);
      job.setCombinerClass(LongSumReducer.class);
      job.setReducerClass(LongSumReducer.class);
      job.setOutputKeyClass(Text.class);
      job.setOutputValueClass(LongWritable.class);
      FileOutputFormat.setOutputPath(job, new Path(args[2]));
    }
    return job.waitForCompletion(true) ? 0 : 1;
  }

  /** The first place of a byte that the text is known to hold. */
  static int indexOf(Text text, char wanted) {
    int index = 0;
    while (text.getBytes()[index] != wanted) {
      index++;
    }
    return index;
  }

  /** The family, qualifier and value in {@code family:qualifier TAB value}. */
  static byte[][] parts(Text cell) {
    int colon = indexOf(cell, ':');
    int tab = indexOf(cell, '\t');
    byte[] bytes = cell.getBytes();
    return new byte[][] {
      Arrays.copyOf(bytes, colon), Arrays.copyOfRange(bytes, colon + 1, tab), Arrays.copyOfRange(bytes, tab + 1, cell.getLength())
    };
  }

  /** Emits a line's row and the rest of it. */
  public static final class SplitLine extends Mapper<LongWritable, Text, Text, Text> {
    private final Text row = new Text();
    private final Text rest = new Text();

    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      int tab = indexOf(line, '\t');
      row.set(line.getBytes(), 0, tab);
      rest.set(line.getBytes(), tab + 1, line.getLength() - tab - 1);
      context.write(row, rest);
    }
  }
}
