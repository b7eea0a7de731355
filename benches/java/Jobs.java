import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** The Java peers: Jobs [-D KEY=VALUE]... wordcount|wordcount-summing|sort INPUT OUTPUT. They never decode text. */
public final class Jobs extends Configured implements Tool {
  public static void main(String[] arguments) throws Exception {
    System.exit(ToolRunner.run(new Jobs(), arguments));
  }

  @Override
  public int run(String[] arguments) throws Exception {
    Job job = Job.getInstance(getConf(), arguments[0]);
    job.setJarByClass(Jobs.class);
    job.setOutputKeyClass(Text.class);
    if (arguments[0].equals("sort")) {
      job.setInputFormatClass(KeyValueTextInputFormat.class);
      job.setOutputValueClass(Text.class);
    } else {
      if (arguments[0].equals("wordcount")) {
        job.setMapperClass(Words.class);
        job.setCombinerClass(LongSumReducer.class);
      } else {
        job.setMapperClass(SummedWords.class);
      }
      job.setReducerClass(LongSumReducer.class);
      job.setOutputValueClass(LongWritable.class);
    }
    FileInputFormat.addInputPath(job, new Path(arguments[1]));
    FileOutputFormat.setOutputPath(job, new Path(arguments[2]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  /** Emits a one for each word. */
  public static class Words extends Mapper<LongWritable, Text, Text, LongWritable> {
    private final Text word = new Text();
    private final LongWritable one = new LongWritable(1);
    private Counter words;

    @Override
    protected void setup(Context context) {
      words = context.getCounter("WORDCOUNT", "INPUT_WORDS");
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      byte[] bytes = line.getBytes();
      int length = line.getLength();
      int start = 0;
      int count = 0;
      for (int index = 0; index <= length; index++) {
        if (index == length || bytes[index] == ' ' || bytes[index] == '\t' || bytes[index] == '\f') {
          if (index > start) {
            word.set(bytes, start, index - start);
            found(word, context);
            count++;
          }
          start = index + 1;
        }
      }
      words.increment(count);
    }

    void found(Text found, Context context) throws IOException, InterruptedException {
      context.write(found, one);
    }
  }

  /** Sums in a hash table, and emits each word once. */
  public static final class SummedWords extends Words {
    private final Map<Text, LongWritable> counts = new HashMap<>();

    @Override
    void found(Text found, Context context) {
      LongWritable count = counts.get(found);
      if (count == null) {
        counts.put(new Text(found), new LongWritable(1));
      } else {
        count.set(count.get() + 1);
      }
    }

    @Override
    protected void cleanup(Context context) throws IOException, InterruptedException {
      for (Map.Entry<Text, LongWritable> count : counts.entrySet()) {
        context.write(count.getKey(), count.getValue());
      }
    }
  }
}
