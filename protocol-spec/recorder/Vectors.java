package recorder;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.TreeSet;
import java.util.function.LongFunction;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.ByteWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.ShortWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.VIntWritable;
import org.apache.hadoop.io.VLongWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.TextOutputFormat;
import org.apache.hadoop.mapreduce.security.SecureShuffleUtils;
import org.apache.hadoop.mapreduce.security.token.JobTokenSecretManager;

/** Writes byte vectors with Hadoop's own classes. */
public final class Vectors {
  private static final String[] STRINGS = {
    "", "00", "0000", "61", "6100", "6162", "62", "776f7264", "7f", "80", "c3a9", "e282ac20f09f9880", "ff", "ffffffffff",
    "61206b6579206c6f6e6720656e6f75676820746f206f766572666c6f77",
  };
  private static final double[] REALS = {
    0, 1, 0.1, 0.5, 1.0 / 3, 100, 123456.789, 0.001, 9.99e-4, 1e-5, 9999999, 1e7, 12345678, 1.5e20,
    Double.POSITIVE_INFINITY, Double.NaN,
  };

  private Vectors() {}

  /** Takes the folder to write to. */
  public static void main(String[] arguments) throws IOException {
    vints().save(arguments[0], "vints");
    writables().save(arguments[0], "writables");
    digests().save(arguments[0], "digests");
    splits().save(arguments[0], "file-splits");
  }

  private static Recording vints() throws IOException {
    TreeSet<Long> numbers = new TreeSet<>(List.of(0L, 1L, 111L, 112L, 127L, 128L, Long.MAX_VALUE));
    for (int bits = 8; bits < 64; bits += 8) {
      numbers.addAll(List.of((1L << bits) - 1, 1L << bits));
    }
    List.copyOf(numbers).forEach(number -> numbers.add(~number));
    Recording recording = new Recording("number, bytes");
    for (long number : numbers) {
      recording.add(number, Recording.wireBytes(new VLongWritable(number)));
    }
    return recording;
  }

  private static Recording writables() throws IOException {
    List<List<WritableComparable<?>>> classes = new ArrayList<>();
    classes.add(integers(64, LongWritable::new));
    classes.add(integers(32, number -> new IntWritable((int) number)));
    classes.add(integers(16, number -> new ShortWritable((short) number)));
    classes.add(integers(8, number -> new ByteWritable((byte) number)));
    classes.add(integers(64, VLongWritable::new));
    classes.add(integers(32, number -> new VIntWritable((int) number)));
    List<WritableComparable<?>> texts = new ArrayList<>();
    List<WritableComparable<?>> binaries = new ArrayList<>();
    for (String hex : STRINGS) {
      texts.add(new Text(HexFormat.of().parseHex(hex)));
      binaries.add(new BytesWritable(HexFormat.of().parseHex(hex)));
    }
    List<WritableComparable<?>> doubles = new ArrayList<>();
    List<WritableComparable<?>> floats = new ArrayList<>();
    for (double real : REALS) {
      doubles.addAll(List.of(new DoubleWritable(real), new DoubleWritable(-real)));
      floats.addAll(List.of(new FloatWritable((float) real), new FloatWritable((float) -real)));
    }
    doubles.addAll(List.of(new DoubleWritable(Double.MIN_VALUE), new DoubleWritable(Double.MAX_VALUE)));
    floats.addAll(List.of(new FloatWritable(Float.MIN_VALUE), new FloatWritable(Float.MAX_VALUE)));
    classes.addAll(List.of(texts, binaries, doubles, floats));
    classes.add(List.of(new BooleanWritable(true), new BooleanWritable(false)));
    classes.add(List.of(NullWritable.get()));

    Recording recording = new Recording("class, bytes, hashCode, text output; each class in the shuffle's order");
    for (List<WritableComparable<?>> values : classes) {
      TreeSet<WritableComparable<?>> sorted = new TreeSet<>(Vectors::compareAsTheShuffleDoes);
      sorted.addAll(values);
      for (WritableComparable<?> value : sorted) {
        recording.add(value.getClass().getName(), Recording.wireBytes(value), value.hashCode(), Printer.print(value));
      }
    }
    return recording;
  }

  private static List<WritableComparable<?>> integers(int bits, LongFunction<WritableComparable<?>> make) {
    List<WritableComparable<?>> values = new ArrayList<>();
    for (long number : new long[] {0, 1, 112, 128, 1L << 31, 0x123456789abcdefL, Long.MAX_VALUE >> (64 - bits)}) {
      values.addAll(List.of(make.apply(number), make.apply(~number)));
    }
    return values;
  }

  private static int compareAsTheShuffleDoes(WritableComparable<?> left, WritableComparable<?> right) {
    DataOutputBuffer both = new DataOutputBuffer();
    try {
      left.write(both);
      int middle = both.getLength();
      right.write(both);
      WritableComparator comparator = WritableComparator.get(left.getClass());
      return comparator.compare(both.getData(), 0, middle, both.getData(), middle, both.getLength() - middle);
    } catch (IOException impossible) {
      throw new AssertionError(impossible);
    }
  }

  /** Reaches the line writer, which is protected. */
  private static final class Printer extends TextOutputFormat<Writable, Writable> {
    static String print(Writable value) throws IOException {
      DataOutputBuffer line = new DataOutputBuffer();
      new LineRecordWriter<Writable, Writable>(line).write(value, null);
      return Recording.quote(Arrays.copyOf(line.getData(), Math.max(0, line.getLength() - 1)));
    }
  }

  private static Recording digests() throws IOException {
    Recording recording = new Recording("secret, message, digest");
    for (String secret : List.of("00ff0a", "0a", "20736563726574200d0a", "ab".repeat(64), "cd".repeat(65))) {
      for (String message : List.of("", "1234567890", "jrV1ppb2Uq0HYpVb6P7J8WgGAqU=")) {
        recording.add(secret, message, digest(HexFormat.of().parseHex(secret), message));
      }
    }
    return recording;
  }

  static String digest(byte[] secret, String message) throws IOException {
    return SecureShuffleUtils.hashFromString(message, JobTokenSecretManager.createSecretKey(secret));
  }

  private static Recording splits() throws IOException {
    Recording recording = new Recording("path, start, length, bytes");
    long start = 0;
    for (String path : List.of("file:/in/a", "hdfs://namenode:8020/in/a b%20c#d?e", "file:/é/" + "x".repeat(130))) {
      FileSplit split = new FileSplit(new Path(path), start, 2 * start + 7, new String[] {"host"});
      recording.add(path, split.getStart(), split.getLength(), Recording.wireBytes(split));
      start += 5L << 30;
    }
    return recording;
  }
}
