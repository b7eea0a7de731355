import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.LineRecordReader;
import org.apache.hadoop.mapred.TextInputFormat;

/** Answers tab-separated questions about text input with what Hadoop's own classes do. */
public final class TextOracle {
  private static final HexFormat HEX = HexFormat.of();

  private TextOracle() {}

  public static void main(String[] arguments) throws IOException {
    JobConf conf = new JobConf();
    conf.set("fs.file.impl", RawLocalFileSystem.class.getName());
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    StringBuilder answers = new StringBuilder();
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] fields = line.split("\t", -1);
      try {
        answers.append(fields[0].equals("read") ? read(conf, fields) : list(conf, fields));
      } catch (IOException refused) {
        answers.append("refused");
      }
      answers.append('\n');
    }
    System.out.write(answers.toString().getBytes(StandardCharsets.UTF_8));
    System.out.flush();
  }

  /** Path, start, length, delimiter in hex, longest line: gives each record as offset:hex. */
  private static String read(JobConf conf, String[] fields) throws IOException {
    FileSplit split =
        new FileSplit(new Path(fields[1]), Long.parseLong(fields[2]), Long.parseLong(fields[3]), new String[0]);
    byte[] delimiter = fields[4].isEmpty() ? null : HEX.parseHex(fields[4]);
    conf.set("mapreduce.input.linerecordreader.line.maxlength", fields[5]);
    List<String> records = new ArrayList<>();
    try (LineRecordReader reader = new LineRecordReader(conf, split, delimiter)) {
      LongWritable offset = new LongWritable();
      Text line = new Text();
      while (reader.next(offset, line)) {
        records.add(offset + ":" + HEX.formatHex(line.getBytes(), 0, line.getLength()));
      }
    }
    return String.join(" ", records);
  }

  /** What follows -input, and whether to descend: gives the files, sorted. */
  private static String list(JobConf conf, String[] fields) throws IOException {
    FileInputFormat.setInputPaths(conf, fields[1]);
    conf.set("mapreduce.input.fileinputformat.input.dir.recursive", fields[2]);
    TextInputFormat format = new TextInputFormat();
    format.configure(conf);
    List<String> files = new ArrayList<>();
    for (InputSplit split : format.getSplits(conf, 1)) {
      files.add(((FileSplit) split).getPath().toString());
    }
    files.sort(null);
    return String.join("\t", files);
  }
}
